(** Deep-learning training under ocaml-torch's names, where every failure is an exception. *)

(** {1 Failures} *)

module Cause = Cause

exception Failed of Cause.t * string

(** {1 ocaml-torch's modules} *)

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

(** {1 Gradients of one's own, capture and the trainer} *)

module Autograd = Autograd
module Capture = Capture
module Trainer = Trainer

(** {1 Everything in docs/reference.md, under its name there} *)

type generator = Native.generator
type module_ = Native.module_
type optimizer = Native.optimizer
type schedule = Native.schedule
type callback = Native.callback
type trainer = Native.trainer

module Ops : module type of Declared_gen.Ops with type tensor := Tensor.t
module Nn : module type of Declared_gen.Nn with type tensor := Tensor.t
module Optim : module type of Declared_gen.Optim with type tensor := Tensor.t
module Train : module type of Declared_gen.Train with type tensor := Tensor.t

(** {1 The process} *)

val manual_seed : int -> unit

(** A stream of random numbers of its own, for the [?generator] of an operation. *)
val generator : seed:int -> generator

(** The bytes of host memory that wick is using. *)
val memory_in_use : unit -> int

(** Past so many bytes of host memory, a call raises. 0 restores the default, the machine's. *)
val set_memory_limit : int -> unit
