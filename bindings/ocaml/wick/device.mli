(** Where tensors live. *)

type t = Codes.device =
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

(** Memory is in bytes. *)
type info =
  { name : string
  ; driver : string
  ; self_test : string (** "passed", or what failed and why *)
  ; worker_pid : int (** 0 for the CPU, and for a device that is not usable *)
  ; memory : int
  ; memory_in_use : int
  }

(** Runs the device's self-test and starts its worker, if need be. *)
val info : t -> info
