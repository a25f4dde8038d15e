(** Optimizers for a store's trainable variables, those that it gets later included. *)

type t

module Clip_grad : sig
  type t =
    | Norm2 of float
    | Value of float
end

(** A function that is straight between its knots and level beyond them, as for a learning rate. *)
module Linear_interpolation : sig
  type t

  (** From [(x, y)] pairs whose [x] rises. *)
  val create : (float * float) list -> t

  val eval : t -> float -> float
end

val sgd :
  ?momentum:float -> ?dampening:float -> ?weight_decay:float -> ?nesterov:bool -> Var_store.t ->
  learning_rate:float -> t

val adam :
  ?beta1:float -> ?beta2:float -> ?weight_decay:float -> ?eps:float -> Var_store.t ->
  learning_rate:float -> t

val adamw :
  ?beta1:float -> ?beta2:float -> ?weight_decay:float -> ?eps:float -> Var_store.t ->
  learning_rate:float -> t

val rmsprop :
  ?alpha:float -> ?eps:float -> ?weight_decay:float -> ?momentum:float -> ?centered:bool ->
  Var_store.t -> learning_rate:float -> t

(** Any optimizer of {!Wick.Optim}, as in [create vs (Optim.nadam ~lr:0.01)]. *)
val create : Var_store.t -> (Tensor.t list -> Native.optimizer) -> t

(** For {!Wick.Optim}'s settings and schedules. *)
val handle : t -> Native.optimizer

val variables : t -> Tensor.t list
val zero_grad : t -> unit
val step : ?clip_grad:Clip_grad.t -> t -> unit

(** [zero_grad], [Tensor.backward loss] and [step]. *)
val backward_step : ?clip_grad:Clip_grad.t -> t -> loss:Tensor.t -> unit

val set_learning_rate : t -> learning_rate:float -> unit

(** Its settings and state, laid out as PyTorch's [state_dict]. *)
val save : t -> filename:string -> unit

val load_ : t -> filename:string -> unit
