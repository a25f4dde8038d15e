(** Lists of named tensors. [source] says where they came from, for messages. *)

type t = (string * Tensor.t) list

val find : source:string -> t -> string -> Tensor.t

(** Checks every name and shape of [into], and then copies. *)
val copy : source:string -> t -> into:t -> unit
