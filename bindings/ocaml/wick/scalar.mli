(** Numbers as operands. Each goes with any device, and takes the precision of the tensors around
    it. *)

type _ t

val int : int -> int t
val float : float -> float t
val i : int -> int t
val f : float -> float t

(**/**)

val to_tensor : _ t -> Native.tensor
val argument : _ t -> Native.argument
