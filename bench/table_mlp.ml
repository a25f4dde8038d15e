(* The table_mlp step of models.py, for bindings.py. For each line "eager COUNT" or
   "captured COUNT" that it reads, it does so many steps, and prints the seconds for one. *)

open Wick

let () =
  let vs = Var_store.create ~name:"table_mlp" () in
  let model =
    Layer.sequential
      [ Layer.linear vs ~activation:Relu ~input_dim:12 512
      ; Layer.of_fn (Tensor.dropout ~p:0.4 ~is_training:true)
      ; Layer.linear vs ~activation:Softmax ~input_dim:512 4
      ]
  in
  let optimizer = Optimizer.adamw vs ~learning_rate:1e-3 ~eps:1e-5 in
  let eager batch =
    let outputs = Layer.forward model (List.hd batch) in
    let loss = Tensor.cross_entropy_for_logits outputs ~targets:(List.nth batch 1) in
    Optimizer.backward_step optimizer ~loss;
    [ loss ]
  in
  let capture = Capture.create eager in
  let batch = Tensor.[ randn [ 32; 12 ]; randint ~high:4 ~size:[ 32 ] ~options:(T Int64, Cpu) ] in
  let time mode count =
    let step = if mode = "eager" then eager else fun batch -> Capture.call capture batch in
    let start = Unix.gettimeofday () in
    for _ = 1 to count do
      ignore (step batch)
    done;
    Printf.printf "%g\n%!" ((Unix.gettimeofday () -. start) /. float count)
  in
  try
    while true do
      Scanf.sscanf (read_line ()) "%s %d" time
    done
  with End_of_file -> ()
