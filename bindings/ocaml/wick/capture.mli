(** Recording the kernels of a step, and replaying them in place of calling it. A replay runs no
    OCaml: docs/capture.md says what it follows. *)

type t

val create : (Tensor.t list -> Tensor.t list) -> t

(** Does exactly one step. A replay stands only for a call with the same [variant], which is for
    whatever OCaml state the step depends on. *)
val call : ?variant:int -> t -> Tensor.t list -> Tensor.t list

(** How many calls did not run the function. *)
val replays : t -> int
