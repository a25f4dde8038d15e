(* Tells two spirals apart: trains on the best device, saves the model, and asks a reloaded one.

   dune exec examples/spirals.exe -- model.pt *)

open Wick

let spirals count =
  let labels = Tensor.randint ~high:2 ~size:[ count ] ~options:(T Int64, Cpu) in
  let radius = Tensor.rand [ count ] in
  let angle = Tensor.((radius * f 7.) + (labels * f Float.pi)) in
  Tensor.(stack [ radius * cos angle; radius * sin angle ] ~dim:1), labels

let network vs =
  Layer.sequential
    [ Layer.linear Var_store.(vs / "input") ~activation:Relu ~input_dim:2 64
    ; Layer.linear Var_store.(vs / "hidden") ~activation:Relu ~input_dim:64 64
    ; Layer.linear Var_store.(vs / "output") ~input_dim:64 2
    ]

let train ~filename =
  let vs = Var_store.create ~name:"spirals" ~device:(Device.best ()) () in
  let model = Layer.with_training (network vs) in
  let optimizer = Optimizer.adam vs ~learning_rate:3e-3 in
  let inputs, targets = spirals 2000 in
  Trainer.create ~capture:true ~optimizer ~loss:Cross_entropy vs model
  |> Trainer.fit ~inputs ~targets ~epochs:15 ~valid_fraction:0.2
    ~callbacks:[ Train.metric ~kind:"accuracy" (); Train.keep_best_model () ]
  |> ignore;
  Serialize.save_multi ~named_tensors:(Var_store.all_vars vs) ~filename

let accuracy ~filename =
  let vs = Var_store.create ~name:"spirals" ~frozen:true () in
  let model = network vs in
  Serialize.load_multi_ ~named_tensors:(Var_store.all_vars vs) ~filename;
  let inputs, labels = spirals 1000 in
  let guesses = Tensor.argmax (Layer.forward model inputs) ~dim:1 in
  Tensor.(float_value (mean (guesses = labels) ~dtype:(T Float)))

let () =
  let filename = if Array.length Sys.argv > 1 then Sys.argv.(1) else "spirals.pt" in
  manual_seed 0;
  train ~filename;
  Printf.printf "The model in %s is right about %.3f of new points.\n" filename (accuracy ~filename)
