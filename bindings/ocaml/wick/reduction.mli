(** How a loss combines its terms. *)

type t =
  | None
  | Elementwise_mean
  | Sum

(** As {!Wick.Ops} takes it. *)
val to_tag : t -> [ `None | `Mean | `Sum ]
