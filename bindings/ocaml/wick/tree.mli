(** wick's trees of values, as in a file or a training history. *)

type t = [ `Value ] Native.handle

val of_tensor : Tensor.t -> t

(** Raises if two names are the same. *)
val of_entries : (string * t) list -> t

val of_named_tensors : (string * Tensor.t) list -> t
val is_tensor : t -> bool
val to_tensor : t -> Tensor.t
val to_int : t -> int
val to_float : t -> float
val get : t -> string -> t
val items : t -> t list
val entries : t -> (string * t) list
val load : string -> t

(** As safetensors if the name ends so, and otherwise as [torch.save] does. *)
val save : t -> string -> unit
