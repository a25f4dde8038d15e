open Native

type hook = [ `Hook ] handle

let register_hook tensor ~f =
  call Object "register_hook" [| handle tensor; keep (fun _ -> List.map f) |]

let remove_hook hook = call Nothing "remove_hook" [| handle hook |]

let custom ~forward ~backward inputs =
  let outputs, saved = Tensor.no_grad (fun () -> forward inputs) in
  let count = List.length inputs in
  let gradients saved grads =
    let given = backward ~saved grads in
    if List.length given <> count
    then fail Value "a custom backward gave %d gradients for %d inputs" (List.length given) count;
    List.map (Option.value ~default:(Tensor.new_tensor ())) given
  in
  call Tensors "record_function"
    [| handles inputs; handles outputs; handles saved; keep gradients |]
