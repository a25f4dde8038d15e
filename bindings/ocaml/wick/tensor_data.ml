(* What a tensor is, and its elements as OCaml's arrays. Tensor has the interface. *)

open Native
module Ops = Declared_gen.Ops
module Genarray = Bigarray.Genarray

let dimensions (t : tensor) = call Integers "shape" [| handle t |]
let shape t = Array.to_list (dimensions t)
let size = shape
let traits (t : tensor) = call Integers "traits" [| handle t |]
let kind t = Codes.to_kind (traits t).(0)
let device t = Codes.to_device (traits t).(1)
let requires_grad t = (traits t).(2) <> 0
let shape_str t = String.concat ", " (List.map string_of_int (shape t))

let wrong_rank t rank =
  fail Shape "expected a tensor with %d dimensions, but its shape is [%s]" rank (shape_str t)

let shape1_exn t = match shape t with [ a ] -> a | _ -> wrong_rank t 1
let shape2_exn t = match shape t with [ a; b ] -> a, b | _ -> wrong_rank t 2
let shape3_exn t = match shape t with [ a; b; c ] -> a, b, c | _ -> wrong_rank t 3
let shape4_exn t = match shape t with [ a; b; c; d ] -> a, b, c, d | _ -> wrong_rank t 4

let kind_of_bigarray (type a b) (array : (a, b, _) Genarray.t) : Kind.packed =
  match Genarray.kind array with
  | Float32 -> T Float
  | Float64 -> T Double
  | Int8_signed -> T Int8
  | Int8_unsigned -> T Uint8
  | Char -> T Uint8
  | Int16_signed -> T Int16
  | Int32 -> T Int
  | Int64 -> T Int64
  | Int -> T Int64
  | Nativeint -> T Int64
  | _ -> fail Type "wick has no elements of this Bigarray's kind"

let of_bigarray ?(device = Device.Cpu) array =
  let shape = ints (Array.to_list (Genarray.dims array)) in
  let kind = Codes.kind (kind_of_bigarray array) in
  call Tensor "from_data" [| data array; shape; kind; Codes.device device |]

let copy_to_bigarray t array =
  if Genarray.dims array <> dimensions t
  then fail Shape "the Bigarray's dimensions differ from the tensor's, [%s]" (shape_str t);
  call Nothing "to_data" [| handle t; data array; Codes.kind (kind_of_bigarray array) |]

let to_bigarray t ~kind =
  let array = Genarray.create kind C_layout (dimensions t) in
  copy_to_bigarray t array;
  array

let of_array0 kind ?device value =
  of_bigarray ?device Bigarray.(genarray_of_array0 (Array0.of_value kind C_layout value))

let of_array1 kind ?device values =
  of_bigarray ?device Bigarray.(genarray_of_array1 (Array1.of_array kind C_layout values))

let of_array2 kind ?device values =
  of_bigarray ?device Bigarray.(genarray_of_array2 (Array2.of_array kind C_layout values))

let of_array3 kind ?device values =
  of_bigarray ?device Bigarray.(genarray_of_array3 (Array3.of_array kind C_layout values))

let of_float0 = of_array0 Float32
let of_float1 = of_array1 Float32
let of_float2 = of_array2 Float32
let of_float3 = of_array3 Float32
let of_int0 = of_array0 Int
let of_int1 = of_array1 Int
let of_int2 = of_array2 Int
let of_int3 = of_array3 Int

let float_vec ?(kind = `float) ?device values =
  let dtype : Kind.packed =
    match kind with `double -> T Double | `float -> T Float | `half -> T Half
  in
  Ops.to_ ?device ~dtype (of_array1 Float64 (Array.of_list values))

let int_vec ?(kind = `int) ?device values =
  let dtype : Kind.packed =
    match kind with
    | `int -> T Int
    | `int16 -> T Int16
    | `int64 -> T Int64
    | `int8 -> T Int8
    | `uint8 -> T Uint8
  in
  Ops.to_ ?device ~dtype (of_int1 (Array.of_list values))

(* Readers check a tensor's rank, and give its dimensions and its element at each index. *)

let checked_dimensions t rank =
  let sizes = dimensions t in
  if Array.length sizes = rank then sizes else wrong_rank t rank

let read_floats t = Genarray.get (to_bigarray t ~kind:Float64)

let read_ints t =
  if Kind.is_floating_point (kind t) then fail Type "expected integers, but the tensor has floats";
  let array = to_bigarray t ~kind:Int64 in
  fun index ->
    let value = Genarray.get array index in
    let narrowed = Int64.to_int value in
    if Int64.of_int narrowed <> value then fail Value "%Ld does not fit in OCaml's int" value;
    narrowed

let to_array0 read t =
  ignore (checked_dimensions t 0);
  read t [||]

let to_array1 read t =
  let sizes = checked_dimensions t 1 in
  let get = read t in
  Array.init sizes.(0) (fun i -> get [| i |])

let to_array2 read t =
  let sizes = checked_dimensions t 2 in
  let get = read t in
  Array.init sizes.(0) (fun i -> Array.init sizes.(1) (fun j -> get [| i; j |]))

let to_array3 read t =
  let sizes = checked_dimensions t 3 in
  let get = read t in
  let row i j = Array.init sizes.(2) (fun k -> get [| i; j; k |]) in
  Array.init sizes.(0) (fun i -> Array.init sizes.(1) (row i))

let to_float0_exn = to_array0 read_floats
let to_float1_exn = to_array1 read_floats
let to_float2_exn = to_array2 read_floats
let to_float3_exn = to_array3 read_floats
let to_int0_exn = to_array0 read_ints
let to_int1_exn = to_array1 read_ints
let to_int2_exn = to_array2 read_ints
let to_int3_exn = to_array3 read_ints
let if_it_fits convert t = try Some (convert t) with Failed ((Shape | Type), _) -> None
let to_float0 = if_it_fits to_float0_exn
let to_float1 = if_it_fits to_float1_exn
let to_float2 = if_it_fits to_float2_exn
let to_float3 = if_it_fits to_float3_exn
let to_int0 = if_it_fits to_int0_exn
let to_int1 = if_it_fits to_int1_exn
let to_int2 = if_it_fits to_int2_exn
let to_int3 = if_it_fits to_int3_exn

let float_value t = call Real "item" [| handle t |]
let int_value t = call Integer "item_integer" [| handle t |]
let get t index = Ops.select t ~dim:0 ~index
let fill_float t value = ignore (Ops.fill_ t ~value:(Scalar.f value))
let fill_int t value = ignore (Ops.fill_ t ~value:(Scalar.i value))
let float_get t indices = float_value (List.fold_left get t indices)
let int_get t indices = int_value (List.fold_left get t indices)
let float_set t indices = fill_float (List.fold_left get t indices)
let int_set t indices = fill_int (List.fold_left get t indices)
let get_float1 t i = float_get t [ i ]
let get_float2 t i j = float_get t [ i; j ]
let get_int1 t i = int_get t [ i ]
let get_int2 t i j = int_get t [ i; j ]
let set_float1 t i = float_set t [ i ]
let set_float2 t i j = float_set t [ i; j ]
let set_int1 t i = int_set t [ i ]
let set_int2 t i j = int_set t [ i; j ]
let ( .%{} ) = int_get
let ( .%{}<- ) = int_set
let ( .%.{} ) = float_get
let ( .%.{}<- ) = float_set
let ( .%[] ) = get_int1
let ( .%[]<- ) = set_int1
let ( .%.[] ) = get_float1
let ( .%.[]<- ) = set_float1

let to_string t ~line_size =
  let rec with_room room =
    let buffer = Bigarray.(Array1.create Char C_layout room) in
    let array = Bigarray.genarray_of_array1 buffer in
    let length = call Integer "format" [| handle t; data array; int line_size |] in
    if length < room then String.init length (fun i -> buffer.{i}) else with_room (length + 1)
  in
  if is_defined t then with_room 1024 else "<undefined tensor>"
