open Native

type t = [ `Value ] handle

(* From wk_value_kind. *)
let tensor_kind = 5
let parameter_kind = 6
let text_kind = 8
let first_dict_kind = 17
let kind t = (call Integers "value_describe" [| handle t |]).(0)
let length t = (call Integers "value_describe" [| handle t |]).(1)
let of_tensor tensor = call Object "value_tensor" [| handle tensor |]

let of_entries entries =
  let dict = call Object "value_dict" [||] in
  let add index (name, item) =
    call Nothing "value_set" [| handle dict; text name; handle item |];
    if length dict = index then fail Value "the name %S appears twice" name
  in
  List.iteri add entries;
  dict

let of_named_tensors named = of_entries (List.map (fun (name, t) -> name, of_tensor t) named)
let is_tensor t = List.mem (kind t) [ tensor_kind; parameter_kind ]
let to_tensor t = call Tensor "value_to_tensor" [| handle t |]
let to_int t = call Integer "value_to_int" [| handle t |]
let to_float t = call Real "value_to_real" [| handle t |]
let get t name = call Object "value_get" [| handle t; text name |]
let item t index = call Object "value_at" [| handle t; int index |]
let items t = List.init (length t) (item t)

let entries t =
  if kind t < first_dict_kind then fail Format "expected a dictionary of named values";
  List.init (length t) (fun index ->
      let key = call Object "value_key_at" [| handle t; int index |] in
      if kind key <> text_kind then fail Format "key %d of the dictionary is not text" index;
      call Text "value_text" [| handle key |], item t index)

let load filename = call Object "load_any" [| text filename |]

let save t filename =
  let how = if Filename.check_suffix filename ".safetensors" then "save_safetensors" else "save" in
  call Nothing how [| handle t; text filename |]
