(** Kinds, devices and numbers as the C API has them. *)

type device =
  | Cpu
  | Cuda of int
  | Opencl of int
  | Mps

val device_name : device -> string
val device : device -> Native.argument

(** The device without its index. *)
val device_kind : device -> Native.argument

val to_device : int -> device
val kind : Kind.packed -> Native.argument
val to_kind : int -> Kind.packed
val scalar : _ Scalar.t -> Native.argument
