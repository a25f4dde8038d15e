module Ops = Declared_gen.Ops
module Nn = Declared_gen.Nn

type t = Tensor.t -> Tensor.t
type t_with_training = Tensor.t -> is_training:bool -> Tensor.t

let with_training t input ~is_training:_ = t input
let id = Fun.id
let id_ = with_training id
let of_fn = Fun.id
let of_fn_ = Fun.id
let forward = Fun.id
let forward_ = Fun.id
let sequential layers input = List.fold_left ( |> ) input layers

let sequential_ layers input ~is_training =
  List.fold_left (fun input layer -> layer input ~is_training) input layers

let of_module vs module_ =
  Var_store.add_module vs module_;
  fun input ~is_training ->
    Nn.module_train module_ ~mode:is_training;
    Nn.forward module_ input

type activation =
  | Relu
  | Softmax
  | Log_softmax
  | Tanh
  | Leaky_relu
  | Sigmoid

let activate input = function
  | Relu -> Ops.relu input
  | Softmax -> Ops.softmax input ~dim:(-1)
  | Log_softmax -> Ops.log_softmax input ~dim:(-1)
  | Tanh -> Ops.tanh input
  | Leaky_relu -> Ops.leaky_relu input
  | Sigmoid -> Ops.sigmoid input

let set_weight module_ =
  Option.iter (fun init -> Var_store.Init.apply init (Nn.module_tensor module_ ~name:"weight"))

(* A module that is the same in training and in evaluation. *)
let plain vs ?activation ?w_init module_ =
  set_weight module_ w_init;
  Var_store.add_module vs module_;
  fun input ->
    let output = Nn.forward module_ input in
    Option.fold activation ~none:output ~some:(activate output)

let pair (first, second) = [ first; second ]
let twice size = size, size

let linear vs ?activation ?use_bias ?w_init ~input_dim output_dim =
  Nn.linear ?bias:use_bias ~in_features:input_dim ~out_features:output_dim ()
  |> plain vs ?activation ?w_init

let conv2d vs ~ksize ~stride ?activation ?use_bias ?w_init ?padding ?groups ~input_dim output_dim =
  Nn.conv2d ~kernel_size:(pair ksize) ~stride:(pair stride) ?padding:(Option.map pair padding)
    ?groups ?bias:use_bias ~in_channels:input_dim ~out_channels:output_dim ()
  |> plain vs ?activation ?w_init

let conv2d_ vs ~ksize ~stride ?activation ?use_bias ?w_init ?(padding = 0) =
  conv2d vs ~ksize:(twice ksize) ~stride:(twice stride) ?activation ?use_bias ?w_init
    ~padding:(twice padding)

let conv_transpose2d vs ~ksize ~stride ?activation ?use_bias ?w_init ?padding ?output_padding
    ?groups ~input_dim output_dim =
  Nn.conv_transpose2d ~kernel_size:(pair ksize) ~stride:(pair stride)
    ?padding:(Option.map pair padding) ?output_padding:(Option.map pair output_padding) ?groups
    ?bias:use_bias ~in_channels:input_dim ~out_channels:output_dim ()
  |> plain vs ?activation ?w_init

let conv_transpose2d_ vs ~ksize ~stride ?activation ?use_bias ?w_init ?(padding = 0)
    ?(output_padding = 0) ?groups ~input_dim output_dim =
  conv_transpose2d vs ~ksize:(twice ksize) ~stride:(twice stride) ?activation ?use_bias ?w_init
    ~padding:(twice padding) ~output_padding:(twice output_padding) ?groups ~input_dim output_dim

let batch_norm2d vs ?w_init ?eps ?momentum num_features =
  let module_ = Nn.batch_norm ?eps ?momentum ~num_features () in
  set_weight module_ w_init;
  of_module vs module_

let layer_norm vs ?eps size = plain vs (Nn.layer_norm ?eps ~normalized_shape:[ size ] ())

let embeddings ?scale_grad_by_freq vs ~num_embeddings ~embedding_dim =
  plain vs (Nn.embedding ?scale_grad_by_freq ~num_embeddings ~embedding_dim ())

module type Recurrent = sig
  type t
  type state

  val create : Var_store.t -> input_dim:int -> hidden_size:int -> t
  val zero_state : t -> batch_size:int -> state
  val step : t -> state -> Tensor.t -> state
  val seq : t -> Tensor.t -> is_training:bool -> Tensor.t * state
end

type weights =
  { w_ih : Tensor.t
  ; w_hh : Tensor.t
  ; b_ih : Tensor.t
  ; b_hh : Tensor.t
  }

let weights_of vs module_ =
  Var_store.add_module vs module_;
  let get name = Nn.module_tensor module_ ~name:(name ^ "_l0") in
  { w_ih = get "weight_ih"; w_hh = get "weight_hh"; b_ih = get "bias_ih"; b_hh = get "bias_hh" }

let zero_hidden { w_hh; _ } ~batch_size =
  Ops.new_zeros w_hh ~size:[ batch_size; snd (Tensor.shape2_exn w_hh) ]

let params { w_ih; w_hh; b_ih; b_hh } = [ w_ih; w_hh; b_ih; b_hh ]

module Lstm = struct
  type t = weights
  type state = [ `h_c of Tensor.t * Tensor.t ]

  let create vs ~input_dim ~hidden_size =
    weights_of vs (Nn.lstm ~input_size:input_dim ~hidden_size ())

  let zero_state t ~batch_size = `h_c (zero_hidden t ~batch_size, zero_hidden t ~batch_size)

  let step { w_ih; w_hh; b_ih; b_hh } (`h_c (h, c)) input =
    `h_c (Ops.lstm_cell input ~hx:[ h; c ] ~w_ih ~w_hh ~b_ih ~b_hh)

  let seq t input ~is_training =
    let output, h, c = Ops.lstm input (params t) ~hx:[] ~batch_first:true ~train:is_training in
    output, `h_c (Tensor.get h 0, Tensor.get c 0)
end

module Gru = struct
  type t = weights
  type state = [ `state of Tensor.t ]

  let create vs ~input_dim ~hidden_size =
    weights_of vs (Nn.gru ~input_size:input_dim ~hidden_size ())

  let zero_state t ~batch_size = `state (zero_hidden t ~batch_size)

  let step { w_ih; w_hh; b_ih; b_hh } (`state h) input =
    `state (Ops.gru_cell input ~hx:(Some h) ~w_ih ~w_hh ~b_ih ~b_hh)

  let seq t input ~is_training =
    let output, h = Ops.gru input (params t) ~hx:None ~batch_first:true ~train:is_training in
    output, `state (Tensor.get h 0)
end
