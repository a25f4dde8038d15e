(** Tensors: every operation of {!Wick.Ops}, and over those, ocaml-torch's names and labels. *)

type t = Native.tensor

include module type of Declared_gen.Ops with type tensor := t

(** {1 Questions} *)

(** False for a gradient that is not there yet, and for a result that was not asked for. *)
val defined : t -> bool

val shape : t -> int list
val size : t -> int list
val shape1_exn : t -> int
val shape2_exn : t -> int * int
val shape3_exn : t -> int * int * int
val shape4_exn : t -> int * int * int * int
val kind : t -> Kind.packed
val type_ : t -> Kind.packed
val device : t -> Device.t

(** {1 Making tensors} *)

type create =
  ?requires_grad:bool -> ?kind:Kind.packed -> ?device:Device.t -> ?scale:float -> int list -> t

(** An undefined tensor. *)
val new_tensor : unit -> t

val zeros : create
val ones : create
val rand : create
val randn : create

(** A number as an operand, as in [x * f 0.5]. It goes with any device and precision. *)
val f : float -> t

val float_vec : ?kind:[ `double | `float | `half ] -> ?device:Device.t -> float list -> t

val int_vec :
  ?kind:[ `int | `int16 | `int64 | `int8 | `uint8 ] -> ?device:Device.t -> int list -> t

val arange : end_:_ Scalar.t -> options:Kind.packed * Device.t -> t
val arange_start : start:_ Scalar.t -> end_:_ Scalar.t -> options:Kind.packed * Device.t -> t
val eye : n:int -> options:Kind.packed * Device.t -> t
val full : size:int list -> fill_value:_ Scalar.t -> options:Kind.packed * Device.t -> t
val randint : high:int -> size:int list -> options:Kind.packed * Device.t -> t
val randperm : n:int -> options:Kind.packed * Device.t -> t

val linspace :
  start:_ Scalar.t -> end_:_ Scalar.t -> steps:int -> options:Kind.packed * Device.t -> t

val to_kind : t -> kind:Kind.packed -> t
val to_type : t -> type_:Kind.packed -> t
val to_device : ?device:Device.t -> t -> t
val copy : t -> t
val data : t -> t
val copy_ : t -> src:t -> unit

(** {1 Bigarrays}

    These copy. Reading converts to the array's kind as [to_kind] does, so integers may wrap. *)

val of_bigarray : ?device:Device.t -> (_, _, Bigarray.c_layout) Bigarray.Genarray.t -> t
val copy_to_bigarray : t -> (_, _, Bigarray.c_layout) Bigarray.Genarray.t -> unit

val to_bigarray :
  t -> kind:('a, 'b) Bigarray.kind -> ('a, 'b, Bigarray.c_layout) Bigarray.Genarray.t

(** {1 Arrays}

    Floats become float32, and ints int64. Reading gives [None], or raises, if the rank differs or
    if floats are read as ints. *)

val of_float0 : ?device:Device.t -> float -> t
val of_float1 : ?device:Device.t -> float array -> t
val of_float2 : ?device:Device.t -> float array array -> t
val of_float3 : ?device:Device.t -> float array array array -> t
val of_int0 : ?device:Device.t -> int -> t
val of_int1 : ?device:Device.t -> int array -> t
val of_int2 : ?device:Device.t -> int array array -> t
val of_int3 : ?device:Device.t -> int array array array -> t
val to_float0 : t -> float option
val to_float1 : t -> float array option
val to_float2 : t -> float array array option
val to_float3 : t -> float array array array option
val to_int0 : t -> int option
val to_int1 : t -> int array option
val to_int2 : t -> int array array option
val to_int3 : t -> int array array array option
val to_float0_exn : t -> float
val to_float1_exn : t -> float array
val to_float2_exn : t -> float array array
val to_float3_exn : t -> float array array array
val to_int0_exn : t -> int
val to_int1_exn : t -> int array
val to_int2_exn : t -> int array array
val to_int3_exn : t -> int array array array

(** {1 Elements} *)

val float_value : t -> float
val int_value : t -> int

(** A view of one position along the first dimension. *)
val get : t -> int -> t

val to_list : t -> t list
val fill_float : t -> float -> unit
val fill_int : t -> int -> unit
val float_get : t -> int list -> float
val int_get : t -> int list -> int
val float_set : t -> int list -> float -> unit
val int_set : t -> int list -> int -> unit
val get_float1 : t -> int -> float
val get_float2 : t -> int -> int -> float
val get_int1 : t -> int -> int
val get_int2 : t -> int -> int -> int
val set_float1 : t -> int -> float -> unit
val set_float2 : t -> int -> int -> float -> unit
val set_int1 : t -> int -> int -> unit
val set_int2 : t -> int -> int -> int -> unit
val ( .%{} ) : t -> int list -> int
val ( .%{}<- ) : t -> int list -> int -> unit
val ( .%.{} ) : t -> int list -> float
val ( .%.{}<- ) : t -> int list -> float -> unit
val ( .%[] ) : t -> int -> int
val ( .%[]<- ) : t -> int -> int -> unit
val ( .%.[] ) : t -> int -> float
val ( .%.[]<- ) : t -> int -> float -> unit

(** {1 Gradients} *)

val requires_grad : t -> bool

(** Changes the tensor, and returns it. *)
val set_requires_grad : t -> r:bool -> t

val grad : t -> t

(** Fills the gradient with zeros, if there is one. *)
val zero_grad : t -> unit

(** [keep_graph] defaults to [create_graph]. *)
val backward : ?keep_graph:bool -> ?create_graph:bool -> t -> unit

(** [run_backward outputs inputs] is the gradient of each input, and changes no tensor's own. *)
val run_backward : ?keep_graph:bool -> ?create_graph:bool -> t list -> t list -> t list

(** Switches recording for this thread, and returns what it was. *)
val grad_set_enabled : bool -> bool

val no_grad : (unit -> 'a) -> 'a
val no_grad_ : t -> f:(t -> 'a) -> 'a

(** {1 Operations} *)

val ( + ) : t -> t -> t
val ( - ) : t -> t -> t
val ( * ) : t -> t -> t
val ( / ) : t -> t -> t
val ( ~- ) : t -> t
val ( = ) : t -> t -> t
val ( += ) : t -> t -> unit
val ( -= ) : t -> t -> unit
val ( *= ) : t -> t -> unit
val ( /= ) : t -> t -> unit
val scale : t -> float -> t
val mm : t -> t -> t
val clamp : ?min:_ Scalar.t -> ?max:_ Scalar.t -> t -> t
val clamp_ : ?min:_ Scalar.t -> ?max:_ Scalar.t -> t -> t
val clamp_min : t -> min:_ Scalar.t -> t
val clamp_max : t -> max:_ Scalar.t -> t
val where_self : condition:t -> t -> t -> t
val slice : t -> dim:int -> start:int option -> end_:int option -> step:int -> t

(** One item for each leading dimension: positions, a mask, or [None] for all of it. *)
val index : t -> indices:t option list -> t

(** [implicit] makes no difference. *)
val expand : ?implicit:bool -> t -> size:int list -> t

(** Whether kinds, shapes and elements are the same. *)
val eq : t -> t -> bool

val eq_tensor : t -> t -> t
val ne_tensor : t -> t -> t
val lt_tensor : t -> t -> t
val le_tensor : t -> t -> t
val gt_tensor : t -> t -> t
val ge_tensor : t -> t -> t
val ne : t -> _ Scalar.t -> t
val lt : t -> _ Scalar.t -> t
val le : t -> _ Scalar.t -> t
val gt : t -> _ Scalar.t -> t
val ge : t -> _ Scalar.t -> t

(** Keeps the first dimension, and joins the others. *)
val flatten : t -> t

val squeeze_dim : t -> dim:int -> t
val squeeze_last : t -> t

(** The largest element, where [max] is the larger of two tensors at each position. *)
val maximum : t -> t

val minimum : t -> t
val max : t -> t -> t
val min : t -> t -> t
val max_dim : ?keepdim:bool -> t -> dim:int -> t * t
val min_dim : ?keepdim:bool -> t -> dim:int -> t * t
val max_values : t -> dim:int list -> keepdim:bool -> t
val min_values : t -> dim:int list -> keepdim:bool -> t
val sum_dim_intlist : t -> dim:int list option -> keepdim:bool -> dtype:Kind.packed -> t
val mean_dim : t -> dim:int list option -> keepdim:bool -> dtype:Kind.packed -> t

(** Takes the input, the weight and the bias. *)
val conv2d :
  ?padding:int * int -> ?dilation:int * int -> ?groups:int -> t -> t -> t option ->
  stride:int * int -> t

val conv_transpose2d :
  ?output_padding:int * int -> ?padding:int * int -> ?dilation:int * int -> ?groups:int ->
  t -> t -> t option -> stride:int * int -> t

val max_pool2d :
  ?padding:int * int -> ?dilation:int * int -> ?ceil_mode:bool -> ?stride:int * int -> t ->
  ksize:int * int -> t

(** [count_include_pad] defaults to false. *)
val avg_pool2d :
  ?padding:int * int -> ?count_include_pad:bool -> ?ceil_mode:bool -> ?stride:int * int ->
  ?divisor_override:int -> t -> ksize:int * int -> t

(** Pads the last dimensions with zeros, or with their mirror image. *)
val constant_pad_nd : t -> pad:int list -> t

val reflection_pad2d : t -> padding:int list -> t

(** The scales must be [None], since they follow from [output_size]. *)
val upsample_nearest2d :
  t -> output_size:int list -> scales_h:float option -> scales_w:float option -> t

(** Normalises by the batch's own statistics, and has no variables. *)
val const_batch_norm : ?momentum:float -> ?eps:float -> t -> t

val dropout : t -> p:float -> is_training:bool -> t
val cross_entropy_for_logits : ?reduction:Reduction.t -> t -> targets:t -> t
val nll_loss : ?reduction:Reduction.t -> t -> targets:t -> t
val bce_loss : ?reduction:Reduction.t -> t -> targets:t -> t
val bce_loss_with_logits : ?reduction:Reduction.t -> t -> targets:t -> t
val mse_loss : ?reduction:Reduction.t -> t -> t -> t
val huber_loss : ?reduction:Reduction.t -> t -> t -> t

(** {1 Printing} *)

val pp : Format.formatter -> t -> unit [@@ocaml.toplevel_printer]
val to_string : t -> line_size:int -> string
val print : t -> unit
val shape_str : t -> string
val print_shape : ?name:string -> t -> unit
