type t = (string * Tensor.t) list

let find ~source named =
  let table = Hashtbl.of_seq (List.to_seq named) in
  fun name ->
    match Hashtbl.find_opt table name with
    | Some tensor -> tensor
    | None -> Native.fail Value "%s has no tensor named %S" source name

let copy ~source named ~into =
  let find = find ~source named in
  let check (name, tensor) =
    if Tensor.shape (find name) <> Tensor.shape tensor
    then
      Native.fail Shape "%S is [%s] in %s, where [%s] is needed" name
        (Tensor.shape_str (find name)) source (Tensor.shape_str tensor)
  in
  List.iter check into;
  Tensor.no_grad (fun () ->
      List.iter (fun (name, tensor) -> Tensor.copy_ tensor ~src:(find name)) into)
