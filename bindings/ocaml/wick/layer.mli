(** Layers. Their variables have PyTorch's names, shapes and initial distributions. *)

type t
type t_with_training

val with_training : t -> t_with_training
val id : t
val id_ : t_with_training
val of_fn : (Tensor.t -> Tensor.t) -> t
val of_fn_ : (Tensor.t -> is_training:bool -> Tensor.t) -> t_with_training
val sequential : t list -> t
val sequential_ : t_with_training list -> t_with_training
val forward : t -> Tensor.t -> Tensor.t
val forward_ : t_with_training -> Tensor.t -> is_training:bool -> Tensor.t

(** Any module from {!Wick.Nn}, whose tensors it adds to the store. *)
val of_module : Var_store.t -> Native.module_ -> t_with_training

(** The two softmaxes work along the last dimension. *)
type activation =
  | Relu
  | Softmax
  | Log_softmax
  | Tanh
  | Leaky_relu
  | Sigmoid

(** The last argument of these is the size of the output. *)

val linear :
  Var_store.t -> ?activation:activation -> ?use_bias:bool -> ?w_init:Var_store.Init.t ->
  input_dim:int -> int -> t

val conv2d :
  Var_store.t -> ksize:int * int -> stride:int * int -> ?activation:activation -> ?use_bias:bool ->
  ?w_init:Var_store.Init.t -> ?padding:int * int -> ?groups:int -> input_dim:int -> int -> t

val conv2d_ :
  Var_store.t -> ksize:int -> stride:int -> ?activation:activation -> ?use_bias:bool ->
  ?w_init:Var_store.Init.t -> ?padding:int -> ?groups:int -> input_dim:int -> int -> t

val conv_transpose2d :
  Var_store.t -> ksize:int * int -> stride:int * int -> ?activation:activation -> ?use_bias:bool ->
  ?w_init:Var_store.Init.t -> ?padding:int * int -> ?output_padding:int * int -> ?groups:int ->
  input_dim:int -> int -> t

val conv_transpose2d_ :
  Var_store.t -> ksize:int -> stride:int -> ?activation:activation -> ?use_bias:bool ->
  ?w_init:Var_store.Init.t -> ?padding:int -> ?output_padding:int -> ?groups:int ->
  input_dim:int -> int -> t

val batch_norm2d :
  Var_store.t -> ?w_init:Var_store.Init.t -> ?eps:float -> ?momentum:float -> int -> t_with_training

val layer_norm : Var_store.t -> ?eps:float -> int -> t

val embeddings :
  ?scale_grad_by_freq:bool -> Var_store.t -> num_embeddings:int -> embedding_dim:int -> t

(** One recurrent layer. A state's tensors are [batch; hidden]. *)
module type Recurrent = sig
  type t
  type state

  val create : Var_store.t -> input_dim:int -> hidden_size:int -> t
  val zero_state : t -> batch_size:int -> state

  (** From an input of [batch; features]. *)
  val step : t -> state -> Tensor.t -> state

  (** Every output and the last state, from an input of [batch; time; features]. *)
  val seq : t -> Tensor.t -> is_training:bool -> Tensor.t * state
end

module Lstm : Recurrent with type state = [ `h_c of Tensor.t * Tensor.t ]
module Gru : Recurrent with type state = [ `state of Tensor.t ]
