let save tensor ~filename = Tree.save (Tree.of_tensor (Tensor.detach tensor)) filename

let save_multi ~named_tensors ~filename =
  let detached = List.map (fun (name, tensor) -> name, Tensor.detach tensor) named_tensors in
  Tree.save (Tree.of_named_tensors detached) filename

let load ~filename =
  let contents = Tree.load filename in
  if not (Tree.is_tensor contents)
  then Native.fail Format "%s does not hold a single tensor; try load_all" filename;
  Tree.to_tensor contents

let load_all ~filename =
  let contents = Tree.load filename in
  if Tree.is_tensor contents
  then Native.fail Format "%s holds a single tensor with no name; try load" filename;
  Tree.entries contents
  |> List.map (fun (name, item) ->
      if not (Tree.is_tensor item)
      then Native.fail Format "%S in %s is not a tensor; save the state dict alone" name filename;
      name, Tree.to_tensor item)

let load_multi ~names ~filename =
  List.map (Named.find ~source:filename (load_all ~filename)) names

let load_multi_ ~named_tensors ~filename =
  Named.copy ~source:filename (load_all ~filename) ~into:named_tensors
