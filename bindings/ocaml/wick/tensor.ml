open Native

include Declared_gen.Ops
include Tensor_data

type t = tensor

let defined = is_defined
let new_tensor () = call Tensor "absent" [||]
let type_ = kind

(* Making tensors *)

type create =
  ?requires_grad:bool -> ?kind:Kind.packed -> ?device:Device.t -> ?scale:float -> int list -> t

let set_requires_grad t ~r =
  call Nothing "set_requires_grad" [| handle t; bool r |];
  t

let scale t factor = mul_scalar t (Scalar.f factor)

let creator make ?(requires_grad = false) ?kind ?device ?scale:factor size =
  let t = make ?dtype:kind ?device ~size () in
  set_requires_grad (Option.fold factor ~none:t ~some:(scale t)) ~r:requires_grad

let zeros = creator zeros
let ones = creator ones
let rand = creator (rand ?generator:None)
let randn = creator (randn ?generator:None)
let f value = Scalar.to_tensor (Scalar.f value)
let arange ~end_ ~options:(dtype, device) = arange_to ~dtype ~device ~end_ ()
let arange_start ~start ~end_ ~options:(dtype, device) = Ops.arange ~dtype ~device ~start ~end_ ()
let eye ~n ~options:(dtype, device) = eye ~dtype ~device ~n ()
let full ~size ~fill_value ~options:(dtype, device) = full ~dtype ~device ~size ~fill_value ()
let randint ~high ~size ~options:(dtype, device) = randint_below ~dtype ~device ~high ~size ()
let randperm ~n ~options:(dtype, device) = randperm ~dtype ~device ~n ()

let linspace ~start ~end_ ~steps ~options:(dtype, device) =
  linspace ~dtype ~device ~start ~end_ ~steps ()

let to_kind t ~kind = to_ t ~dtype:kind
let to_type t ~type_ = to_ t ~dtype:type_
let to_device ?device t = to_ t ?device
let copy = clone
let data = detach
let copy_ t ~src = ignore (copy_ t src)

(* Gradients *)

let grad t = call Tensor "get_grad" [| handle t |]
let zero_grad t = Declared_gen.Optim.zero_grad ~set_to_none:false [ t ]

let differentiate result name ?keep_graph ?(create_graph = false) outputs inputs =
  let keep_graph = Option.value keep_graph ~default:create_graph in
  call result name [| handles outputs; handles inputs; bool keep_graph; bool create_graph |]

let backward ?keep_graph ?create_graph t =
  differentiate Nothing "backward" ?keep_graph ?create_graph [ t ] []

let run_backward = differentiate Tensors "grad"

let grad_set_enabled enabled =
  let grad_mode = int 0 in
  let before = call Truth "get_mode" [| grad_mode |] in
  call Nothing "set_mode" [| grad_mode; bool enabled |];
  before

let no_grad action =
  let before = grad_set_enabled false in
  Fun.protect action ~finally:(fun () -> ignore (grad_set_enabled before))

let no_grad_ t ~f = no_grad (fun () -> f t)

(* Operations whose names or labels in ocaml-torch differ from the declared ones *)

let mm = matmul
let where_self ~condition t other = where t other ~condition
let slice t ~dim ~start ~end_ ~step = slice t ~dim ?start ?end_ ~step
let expand ?implicit:_ t = expand t

let index t ~indices =
  if List.compare_lengths indices (shape t) > 0
  then fail Index "index: %d items are too many for [%s]" (List.length indices) (shape_str t);
  let chosen = List.filter_map Fun.id indices in
  let is_chosen = List.map (fun item -> Bool.to_int (Option.is_some item)) indices in
  call Tensor "index" [| handle t; ints is_chosen; handles chosen |]

let flatten t = flatten t ~start_dim:1
let squeeze_dim t ~dim = squeeze t ~dim:[ dim ]
let squeeze_last t = squeeze_dim t ~dim:(-1)
let to_list t = unbind t ~dim:0
let max_dim = max_along
let min_dim = min_along
let max_values t ~dim ~keepdim = amax t ~dim ~keepdim
let min_values t ~dim ~keepdim = amin t ~dim ~keepdim
let maximum = max
let minimum = min
let max = Ops.maximum
let min = Ops.minimum
let sum_dim_intlist t ~dim ~keepdim ~dtype = sum t ?dim ~keepdim ~dtype
let mean_dim t ~dim ~keepdim ~dtype = mean t ?dim ~keepdim ~dtype

let operand bound = Option.map Scalar.to_tensor bound
let clamp ?min ?max t = clamp t ?min:(operand min) ?max:(operand max)
let clamp_ ?min ?max t = clamp_ t ?min:(operand min) ?max:(operand max)
let clamp_min t ~min = clamp t ~min
let clamp_max t ~max = clamp t ~max
let eq_tensor = eq
let ne_tensor = ne
let lt_tensor = lt
let le_tensor = le
let gt_tensor = gt
let ge_tensor = ge
let eq first second = kind first = kind second && equal first second
let ne = ne_scalar
let lt = lt_scalar
let le = le_scalar
let gt = gt_scalar
let ge = ge_scalar
let pair (first, second) = [ first; second ]
let pairs = Option.map pair

let conv2d ?padding ?dilation ?groups t weight bias ~stride =
  conv2d t ~weight ?bias ~stride:(pair stride) ?padding:(pairs padding)
    ?dilation:(pairs dilation) ?groups

let conv_transpose2d ?output_padding ?padding ?dilation ?groups t weight bias ~stride =
  conv_transpose2d t ~weight ?bias ~stride:(pair stride) ?padding:(pairs padding)
    ?output_padding:(pairs output_padding) ?dilation:(pairs dilation) ?groups

let max_pool2d ?padding ?dilation ?ceil_mode ?stride t ~ksize =
  max_pool2d t ~kernel_size:(pair ksize) ?stride:(pairs stride) ?padding:(pairs padding)
    ?dilation:(pairs dilation) ?ceil_mode
  |> fst

let avg_pool2d ?padding ?(count_include_pad = false) ?ceil_mode ?stride ?divisor_override t ~ksize =
  avg_pool2d t ~kernel_size:(pair ksize) ?stride:(pairs stride) ?padding:(pairs padding)
    ~count_include_pad ?ceil_mode ?divisor_override

let constant_pad_nd t ~pad = Ops.pad t ~pad
let reflection_pad2d t ~padding = pad t ~pad:padding ~mode:`Reflect

let upsample_nearest2d t ~output_size ~scales_h ~scales_w =
  if Option.is_some scales_h || Option.is_some scales_w
  then fail Unsupported "upsample_nearest2d: give None for the scales, or use interpolate_by";
  interpolate t ~size:output_size

let const_batch_norm ?momentum ?eps t =
  batch_norm t ?momentum ?eps ~running_mean:None ~running_var:None ~training:true

let dropout t ~p ~is_training = dropout t ~p ~training:is_training
let tag = Option.map Reduction.to_tag

let cross_entropy_for_logits ?reduction t ~targets =
  cross_entropy t ~target:targets ?reduction:(tag reduction)

let nll_loss ?reduction t ~targets = nll_loss t ~target:targets ?reduction:(tag reduction)
let mse_loss ?reduction t target = mse_loss t ~target ?reduction:(tag reduction)
let huber_loss ?reduction t target = huber_loss t ~target ?reduction:(tag reduction)

let bce_loss ?reduction t ~targets =
  binary_cross_entropy t ~target:targets ?reduction:(tag reduction)

let bce_loss_with_logits ?reduction t ~targets =
  binary_cross_entropy_with_logits t ~target:targets ?reduction:(tag reduction)

(* Printing *)

let pp formatter t =
  let line_size = Format.pp_get_margin formatter () in
  let lines = String.split_on_char '\n' (to_string t ~line_size) in
  Format.(fprintf formatter "@[<v>%a@]" (pp_print_list pp_print_string) lines)

let print t = print_endline (to_string t ~line_size:80)
let print_shape ?(name = "") t = Printf.printf "%s<%s>\n%!" name (shape_str t)

(* Operators *)

let ( + ) t other = add t other
let ( - ) t other = sub t other
let ( * ) = mul
let ( / ) t other = div t other
let ( ~- ) = neg
let ( = ) = eq_tensor
let ( += ) t other = ignore (add_ t other)
let ( -= ) t other = ignore (sub_ t other)
let ( *= ) t other = ignore (mul_ t other)
let ( /= ) t other = ignore (div_ t other)
