open Native

type t =
  | Cpu
  | Cuda of int
  | Opencl of int
  | Mps

(* A wk_device is its kind times this, plus its index. *)
let kind_step = 1 lsl 16

let kind_and_index = function
  | Cpu -> 1, 0
  | Cuda index -> 2, index
  | Opencl index -> 3, index
  | Mps -> 4, 0

let of_code code =
  match code / kind_step, code mod kind_step with
  | 1, 0 -> Cpu
  | 2, index -> Cuda index
  | 3, index -> Opencl index
  | 4, 0 -> Mps
  | _, index -> fail Device "there is no device of this kind with the index %d" index

let to_string = function
  | Cpu -> "cpu"
  | Cuda index -> Printf.sprintf "cuda:%d" index
  | Opencl index -> Printf.sprintf "opencl:%d" index
  | Mps -> "mps"

let argument device =
  let kind, index = kind_and_index device in
  if index < 0 || index >= kind_step then fail Device "there is no device %s" (to_string device);
  int ((kind * kind_step) + index)

let of_string name = of_code (call Integer "device_parse" [| text name |])
let best () = of_string "auto"
let count device = call Integer "device_count" [| int (fst (kind_and_index device) * kind_step) |]
let cuda_if_available () = if count (Cuda 0) > 0 then Cuda 0 else Cpu
let is_cuda = function Cuda _ -> true | _ -> false
let synchronize device = call Nothing "synchronize" [| argument device |]
let get_num_threads () = call Integer "get_num_threads" [||]
let set_num_threads count = call Nothing "set_num_threads" [| int count |]
