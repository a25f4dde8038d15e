(* What the tests share. *)

open Wick

let failures = ref 0

let test name action =
  try action () with
  | error ->
    incr failures;
    Printf.printf "FAILED %s: %s\n%s%!" name (Printexc.to_string error) (Printexc.get_backtrace ())

let finish () = if !failures > 0 then exit 1

let contains text part =
  let at start = String.sub text start (String.length part) = part in
  List.exists at (List.init (max 0 (String.length text - String.length part + 1)) Fun.id)

let refused (cause : Cause.t) words action =
  match action () with
  | _ -> failwith ("accepted, instead of failing with: " ^ words)
  | exception Failed (actual, message) ->
    if actual <> cause || not (contains message words) then failwith ("wrongly failed: " ^ message)

let raises error action =
  match action () with
  | _ -> failwith ("accepted, instead of raising " ^ Printexc.to_string error)
  | exception actual -> if actual != error then raise actual

let close actual expected =
  if Tensor.shape actual <> Tensor.shape expected
  || not (Tensor.allclose actual expected ~rtol:1e-5 ~atol:1e-6)
  then failwith (Format.asprintf "got %a, expected %a" Tensor.pp actual Tensor.pp expected)

let rec remove path =
  if Sys.is_directory path
  then (
    Array.iter (fun name -> remove (Filename.concat path name)) (Sys.readdir path);
    Sys.rmdir path)
  else Sys.remove path

let with_path suffix action =
  let path = Filename.temp_file "wick test " suffix in
  Sys.remove path;
  Fun.protect (fun () -> action path) ~finally:(fun () -> if Sys.file_exists path then remove path)

let classifier ?device () =
  manual_seed 1;
  let vs = Var_store.create ?device ~name:"classifier" () in
  let first = Layer.linear Var_store.(vs // 0) ~activation:Relu ~input_dim:3 16 in
  let last = Layer.linear Var_store.(vs // 2) ~input_dim:16 2 in
  vs, Layer.sequential [ first; last ]

(* The class is the sign of the row's sum. *)
let rows count =
  let inputs = Tensor.randn [ count; 3 ] in
  inputs, Tensor.(to_kind (gt (sum inputs ~dim:[ 1 ]) (Scalar.i 0)) ~kind:(T Int64))

let step optimizer model inputs targets =
  let loss = Tensor.cross_entropy_for_logits (Layer.forward model inputs) ~targets in
  Optimizer.backward_step optimizer ~loss;
  loss

let trainer ?capture ?device ?(loss = Trainer.Cross_entropy) ?(before = ignore) () =
  let vs, model = classifier ?device () in
  let optimizer = Optimizer.adam vs ~learning_rate:0.02 in
  let forward input ~is_training = before is_training; Layer.forward model input in
  vs, Trainer.create ?capture ~optimizer ~loss vs (Layer.of_fn_ forward)

let same_variables first second =
  List.for_all2 Tensor.eq (Var_store.trainable_vars first) (Var_store.trainable_vars second)
