open Native

type t = Codes.device =
  | Cpu
  | Cuda of int
  | Opencl of int
  | Mps

type info =
  { name : string
  ; driver : string
  ; self_test : string
  ; worker_pid : int
  ; memory : int
  ; memory_in_use : int
  }

let to_string = Codes.device_name
let of_string name = Codes.to_device (call Integer "device_parse" [| text name |])
let best () = of_string "auto"
let count device = call Integer "device_count" [| Codes.device_kind device |]
let cuda_if_available () = if count (Cuda 0) > 0 then Cuda 0 else Cpu
let is_cuda = function Cuda _ -> true | _ -> false
let synchronize device = call Nothing "synchronize" [| Codes.device device |]
let get_num_threads () = call Integer "get_num_threads" [||]
let set_num_threads count = call Nothing "set_num_threads" [| int count |]

let info device =
  let numbers = call Integers "device_numbers" [| Codes.device device |] in
  let text index = call Text "device_text" [| Codes.device device; int index |] in
  { name = text 0
  ; driver = text 1
  ; self_test = text 2
  ; worker_pid = numbers.(0)
  ; memory = numbers.(1)
  ; memory_in_use = numbers.(2)
  }
