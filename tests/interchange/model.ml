(* The model of test_interchange.py in OCaml. *)

open Wick

let () = manual_seed 3
let vs = Var_store.create ~name:"model" ()
let recurrent = Layer.Lstm.create Var_store.(vs / "recurrent") ~input_dim:3 ~hidden_size:5
let norm = Layer.of_module Var_store.(vs / "norm") (Nn.batch_norm ~num_features:5 ())
let head = Layer.linear Var_store.(vs / "head") ~input_dim:5 2
let named_tensors = Var_store.all_vars vs
let count n = Tensor.arange ~end_:(Scalar.i n) ~options:(T Float, Cpu)
let x = Tensor.(view (sin (count 72)) ~size:[ 4; 6; 3 ])
let y = Tensor.(view (cos (count 8)) ~size:[ 4; 2 ])

let forward ~is_training =
  let steps, _ = Layer.Lstm.seq recurrent x ~is_training in
  Tensor.select steps ~dim:1 ~index:(-1) |> Layer.forward_ norm ~is_training |> Layer.forward head

let train ~filename =
  let adam = Optimizer.adam vs ~learning_rate:0.02 in
  for _ = 1 to 60 do
    Optimizer.backward_step adam ~loss:(Tensor.mse_loss (forward ~is_training:true) y)
  done;
  Serialize.save_multi ~named_tensors ~filename

let () =
  for at = 2 to Array.length Sys.argv - 1 do
    let filename = Sys.argv.(at) in
    if Sys.argv.(1) = "train"
    then train ~filename
    else Serialize.load_multi_ ~named_tensors ~filename;
    Tensor.(to_float1_exn (ravel (forward ~is_training:false)))
    |> Array.iter (Printf.printf "%.9g\n")
  done
