(** Where tensors live. *)

type t =
  | Cpu
  | Cuda of int
  | Opencl of int
  | Mps

(** The first GPU that passes its self-test, or else the CPU. *)
val best : unit -> t

val cuda_if_available : unit -> t
val is_cuda : t -> bool

(** How many devices there are of this one's kind. *)
val count : t -> int

(** Reads "cpu", "cuda:1", "opencl", "mps" or "auto". *)
val of_string : string -> t

val to_string : t -> string

(** Waits for the device's work, and raises any error in it. *)
val synchronize : t -> unit

val get_num_threads : unit -> int
val set_num_threads : int -> unit

(**/**)

val argument : t -> Native.argument
val of_code : int -> t
