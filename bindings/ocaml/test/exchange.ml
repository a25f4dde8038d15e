(* exchange FOLDER: runs the model of theirs.pt on input.npy, trains it, and saves it as ours.pt
   and ours.safetensors, with its outputs before and after. *)

open Wick

let () =
  let path = Filename.concat Sys.argv.(1) in
  let vs, model = Check.classifier () in
  let named_tensors = Var_store.all_vars vs in
  let input = Serialize.load ~filename:(path "input.npy") in
  Serialize.load_multi_ ~named_tensors ~filename:(path "theirs.pt");
  Serialize.save (Layer.forward model input) ~filename:(path "before.pt");
  let inputs, targets = Check.rows 16 in
  ignore (Check.step (Optimizer.adam vs ~learning_rate:0.1) model inputs targets);
  Serialize.save (Layer.forward model input) ~filename:(path "after.pt");
  Serialize.save_multi ~named_tensors ~filename:(path "ours.pt");
  Serialize.save_multi ~named_tensors ~filename:(path "ours.safetensors")
