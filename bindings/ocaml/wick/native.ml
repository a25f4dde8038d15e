exception Failed of Cause.t * string

let fail cause = Printf.ksprintf (fun message -> raise (Failed (cause, message)))

type 'kind handle
type tensor = [ `Tensor ] handle
type generator = [ `Generator ] handle
type module_ = [ `Module ] handle
type optimizer = [ `Optimizer ] handle
type schedule = [ `Schedule ] handle
type callback = [ `Callback ] handle
type trainer = [ `Trainer ] handle

type request =
  | Step of
      { mutable inputs : tensor list
      ; outputs : [ `List ] handle
      }
  | Event of int * trainer
  | Print of string

type argument =
  | Default
  | Int of int
  | Float of float
  | Any_handle : _ handle -> argument
  | Ints of int list
  | Floats of float list
  | Handles : _ handle list -> argument
  | String of string
  | Data : (_, _, Bigarray.c_layout) Bigarray.Genarray.t -> argument
  | Serve of (request -> unit)
  | Keep of (tensor list -> tensor list -> tensor list)

type _ result =
  | Nothing : unit result
  | Truth : bool result
  | Integer : int result
  | Real : float result
  | Text : string result
  | Integers : int array result
  | Object : _ handle result
  | Tensor : tensor result
  | Tensors : tensor list result
  | Pair : (tensor * tensor) result
  | Triple : (tensor * tensor * tensor) result
  | Quadruple : (tensor * tensor * tensor * tensor) result

external call_c : 'a result -> string -> argument array -> 'a = "wick_call"
external is_defined : _ handle -> bool = "wick_is_defined" [@@noalloc]
external release : _ handle -> unit = "wick_release"
external generation_size : unit -> int = "wick_generation_size" [@@noalloc]
external note_heap_size : int -> unit = "wick_note_heap_size" [@@noalloc]
external memory_has_grown : just_collected:bool -> bool = "wick_memory_has_grown"

let int value = Int value
let bool value = Int (Bool.to_int value)
let float value = Float value
let handle value = Any_handle value
let ints values = Ints values
let floats values = Floats values
let handles values = Handles values
let data array = Data array
let serve answer = Serve answer
let keep backward = Keep backward
let maybe convert = function None -> Default | Some value -> convert value

let text value =
  if String.contains value '\000' then fail Value "the text %S has a zero byte" value;
  String value

(* A full collection only if a minor one leaves [is_needed] true. *)
let collect is_needed =
  is_needed () && (Gc.minor (); is_needed ()) && (Gc.full_major (); true)

let call result name arguments =
  if collect (fun () -> memory_has_grown ~just_collected:false)
  then ignore (memory_has_grown ~just_collected:true);
  call_c result name arguments

let drop_temporaries () = ignore (collect (fun () -> generation_size () > 0))

let () =
  Callback.register_exception "wick.failed" (Failed (Value, ""));
  Callback.register_exception "wick.break" Sys.Break;
  Printexc.register_printer (function
      | Failed (_, message) -> Some ("Wick.Failed: " ^ message)
      | _ -> None);
  ignore (Gc.create_alarm (fun () -> note_heap_size (Gc.quick_stat ()).heap_words));
  call Nothing "connect" [||]
