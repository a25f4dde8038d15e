(** Gradients that are computed in OCaml. An exception in one ends [Tensor.backward], and is raised
    from there.

    wick holds these functions for as long as it may call them, and the collector cannot see that.
    So one that refers to its own tensor or result keeps that alive: use its arguments instead. *)

type hook

(** Whenever backward has the whole gradient of the tensor, it goes on with [f] of that, which must
    have the same shape, kind and device. *)
val register_hook : Tensor.t -> f:(Tensor.t -> Tensor.t) -> hook

val remove_hook : hook -> unit

(** An operation with a gradient of its own.

    [forward] is not recorded, and must leave its inputs unchanged. It gives the outputs, and the
    tensors to save. [backward] gets those and the gradient of each output, which is undefined if
    the loss does not depend on it, and gives one for each input that has any. *)
val custom :
  forward:(Tensor.t list -> Tensor.t list * Tensor.t list) ->
  backward:(saved:Tensor.t list -> Tensor.t list -> Tensor.t option list) ->
  Tensor.t list -> Tensor.t list
