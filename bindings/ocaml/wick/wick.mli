(** Deep-learning training under ocaml-torch's names, where every failure is an exception. *)

(** {1 Failures} *)

module Cause : sig
  type t = Native.cause =
    | Value (** an argument's value is not allowed *)
    | Shape
    | Type (** a kind of element is not allowed here *)
    | Index (** a dimension, position or label is out of range *)
    | Zero_division
    | Handle (** a tensor is undefined *)
    | State (** the call is not allowed now, as with a second backward *)
    | Memory
    | Unsupported
    | File (** the system refused to read or write *)
    | Format (** a file is damaged, or of another format *)
    | Device (** a device is missing, or operands are on different ones *)
    | Device_lost (** its worker died or hung, and its tensors are gone *)
    | Callback
    | Interrupted
end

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

module Ops = Declared_gen.Ops
module Nn = Declared_gen.Nn
module Optim = Declared_gen.Optim
module Train = Declared_gen.Train

(** {1 The process} *)

val manual_seed : int -> unit

(** A stream of random numbers of its own, for the [?generator] of an operation. *)
val generator : seed:int -> generator

(** The bytes of host memory that wick is using. *)
val memory_in_use : unit -> int

(** Past so many bytes of host memory, a call raises. 0 restores the default, the machine's. *)
val set_memory_limit : int -> unit
