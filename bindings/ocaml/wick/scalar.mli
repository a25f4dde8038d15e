(** Numbers as operands. Each goes with any device, and takes the precision of the tensors around
    it. *)

type _ t

val int : int -> int t
val float : float -> float t
val i : int -> int t
val f : float -> float t

(** For an operation that takes a tensor or a number. *)
val to_tensor : _ t -> Native.tensor
