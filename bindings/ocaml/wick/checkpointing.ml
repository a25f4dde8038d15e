let variables = function
  | [ vs ] -> Var_store.all_vars vs
  | stores ->
    let qualified vs (name, tensor) = Var_store.name vs ^ ":" ^ name, tensor in
    List.concat_map (fun vs -> List.map (qualified vs) (Var_store.all_vars vs)) stores

let path base index = Printf.sprintf "%s.%d" base index

(* The indices that have a file, the latest first. *)
let saved base =
  let index_of name =
    let extension = Filename.extension name in
    match int_of_string_opt (String.concat "" (String.split_on_char '.' extension)) with
    | Some index when name = Filename.basename (path base index) -> Some index
    | _ -> None
  in
  match Sys.readdir (Filename.dirname base) with
  | names -> List.filter_map index_of (Array.to_list names) |> List.sort (Fun.flip Int.compare)
  | exception Sys_error reason -> Native.fail File "%s" reason

let loop ~start_index ~end_index ~var_stores ~checkpoint_base:base ?(only_keep = max_int)
    ?(checkpoint_every = `seconds 600.) f =
  let at_least_one name count =
    if count < 1 then Native.fail Value "%s must be at least 1, not %d" name count
  in
  at_least_one "only_keep" only_keep;
  let last_save = ref (Unix.time ()) in
  let is_due =
    match checkpoint_every with
    | `iters count -> at_least_one "`iters" count; fun index -> index mod count = 0
    | `seconds seconds -> fun _ -> Unix.time () -. !last_save >= seconds
  in
  let save filename = Serialize.save_multi ~named_tensors:(variables var_stores) ~filename in
  let first =
    match saved base with
    | [] -> start_index
    | latest :: _ ->
      Serialize.load_multi_ ~named_tensors:(variables var_stores) ~filename:(path base latest);
      latest + 1
  in
  for index = first to end_index do
    f ~index;
    if is_due index
    then (
      save (path base index);
      last_save := Unix.time ();
      List.iteri (fun age old -> if age >= only_keep then Sys.remove (path base old)) (saved base))
  done;
  save (base ^ ".final")
