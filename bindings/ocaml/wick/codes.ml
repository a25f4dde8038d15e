open Native

type device =
  | Cpu
  | Cuda of int
  | Opencl of int
  | Mps

let device_name = function
  | Cpu -> "cpu"
  | Cuda index -> Printf.sprintf "cuda:%d" index
  | Opencl index -> Printf.sprintf "opencl:%d" index
  | Mps -> "mps"

(* A wk_device is its kind times this, plus its index. *)
let kind_step = 1 lsl 16

let kind_and_index = function
  | Cpu -> 1, 0
  | Cuda index -> 2, index
  | Opencl index -> 3, index
  | Mps -> 4, 0

let device device =
  let kind, index = kind_and_index device in
  if index < 0 || index >= kind_step then fail Device "there is no device %s" (device_name device);
  int ((kind * kind_step) + index)

let device_kind device = int (fst (kind_and_index device) * kind_step)

let to_device code =
  match code / kind_step, code mod kind_step with
  | 1, 0 -> Cpu
  | 2, index -> Cuda index
  | 3, index -> Opencl index
  | 4, 0 -> Mps
  | _, index -> fail Device "there is no device of this kind with the index %d" index

(* By wk_dtype, less one. *)
let kinds : Kind.packed array =
  [| T Bool; T Uint8; T Int8; T Int16; T Int; T Int64; T Half; T BFloat16; T Float; T Double |]

let to_kind code = kinds.(code - 1)

let kind kind =
  let rec from code = if to_kind code = kind then code else from (code + 1) in
  int (from 1)

let scalar number = handle (Scalar.to_tensor number)
