(** A text file as data for a model that predicts the next byte. *)

type t

(** The distinct bytes get the labels from 0 up, in ascending order. *)
val create : filename:string -> t

val total_length : t -> int

(** How many distinct bytes there are. *)
val labels : t -> int

val char : t -> label:int -> char

(** Calls [f] with each whole batch and its number. The rows of [xs] are all the runs of [seq_len]
    labels, in a random order, and those of [ys] begin one byte later. *)
val iter :
  ?device:Device.t -> t -> f:(int -> xs:Tensor.t -> ys:Tensor.t -> unit) -> seq_len:int ->
  batch_size:int -> unit
