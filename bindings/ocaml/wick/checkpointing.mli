(** A loop that saves variables as it goes. {!Wick.Trainer} saves the optimizer, the random numbers
    and the place in the data too. *)

(** Calls the function with each index up to [end_index], both included.

    After an index, it may save to "[checkpoint_base].[index]": by default, if 600 seconds have
    passed. It starts by loading the latest such file, if there is one, and goes on from there. It
    ends by saving to "[checkpoint_base].final". [only_keep] limits how many numbered files stay.

    With several stores, a variable's name begins with that of its store and a colon. *)
val loop :
  start_index:int -> end_index:int -> var_stores:Var_store.t list -> checkpoint_base:string ->
  ?only_keep:int -> ?checkpoint_every:[ `iters of int | `seconds of float ] ->
  (index:int -> unit) -> unit
