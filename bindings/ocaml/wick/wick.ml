module Cause = Cause

exception Failed = Native.Failed

module Kind = Kind
module Device = Device
module Cuda = Cuda
module Scalar = Scalar
module Reduction = Reduction
module Tensor = Tensor
module Var_store = Var_store
module Layer = Layer
module Optimizer = Optimizer
module Serialize = Serialize
module Dataset_helper = Dataset_helper
module Checkpointing = Checkpointing
module Mnist_helper = Mnist_helper
module Text_helper = Text_helper
module Autograd = Autograd
module Capture = Capture
module Trainer = Trainer
module Ops = Declared_gen.Ops
module Nn = Declared_gen.Nn
module Optim = Declared_gen.Optim
module Train = Declared_gen.Train

type generator = Native.generator
type module_ = Native.module_
type optimizer = Native.optimizer
type schedule = Native.schedule
type callback = Native.callback
type trainer = Native.trainer

let manual_seed seed = Native.(call Nothing "manual_seed" [| int seed |])
let generator ~seed = Native.(call Object "generator_new" [| int seed |])
let memory_in_use () = Native.(call Integer "memory_in_use" [||])
let set_memory_limit bytes = Native.(call Nothing "set_memory_limit" [| int bytes |])
