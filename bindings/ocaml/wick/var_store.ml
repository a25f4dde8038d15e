type variable =
  { path : string
  ; tensor : Tensor.t
  ; trainable : bool
  }

type t =
  { name : string
  ; device : Device.t
  ; parent : (t * string) option
  ; subs : (string, t) Hashtbl.t
  ; taken : (string, unit) Hashtbl.t
  ; mutable frozen : bool
  ; mutable variables : variable list (* newest first, with those of the substores *)
  ; mutable trainable_count : int
  }

let make ~name ~device ~frozen parent =
  let subs = Hashtbl.create 8 and taken = Hashtbl.create 8 in
  { name; device; parent; subs; taken; frozen; variables = []; trainable_count = 0 }

let create ?(frozen = false) ?(device = Device.Cpu) ~name () = make ~name ~device ~frozen None

let check_name name =
  if String.contains name '.' then Native.fail Value "the name %S has a dot; use sub" name

let sub t name =
  check_name name;
  match Hashtbl.find_opt t.subs name with
  | Some sub -> sub
  | None ->
    let sub = make ~name:t.name ~device:t.device ~frozen:t.frozen (Some (t, name)) in
    Hashtbl.add t.subs name sub;
    sub

let subi t index = sub t (string_of_int index)
let name t = t.name
let device t = t.device

module Init = struct
  type t =
    | Zeros
    | Ones
    | Const of float
    | Normal of
        { mean : float
        ; stdev : float
        }
    | Uniform of float * float
    | Copy of Tensor.t

  let apply init tensor =
    let tensor = Tensor.detach tensor in
    match init with
    | Zeros -> Tensor.fill_float tensor 0.
    | Ones -> Tensor.fill_float tensor 1.
    | Const value -> Tensor.fill_float tensor value
    | Normal { mean; stdev } -> ignore (Tensor.normal_ tensor ~mean ~std:stdev)
    | Uniform (low, high) -> ignore (Tensor.uniform_ tensor ~from:low ~to_:high)
    | Copy source -> Tensor.copy_ tensor ~src:(Tensor.detach source)
end

let free_name t name =
  let rec from number =
    let candidate = if number = 0 then name else Printf.sprintf "%s_%d" name number in
    if Hashtbl.mem t.taken candidate then from (number + 1) else candidate
  in
  from 0

let rec record t variable =
  t.variables <- variable :: t.variables;
  t.trainable_count <- t.trainable_count + Bool.to_int variable.trainable;
  match t.parent with
  | Some (parent, name) -> record parent { variable with path = name ^ "." ^ variable.path }
  | None -> ()

let add t ~name ~trainable tensor =
  check_name name;
  let tensor = Tensor.set_requires_grad tensor ~r:(trainable && not t.frozen) in
  let path = free_name t name in
  Hashtbl.add t.taken path ();
  record t { path; tensor; trainable };
  tensor

let new_var ?(trainable = true) t ~shape ~init ~name =
  let tensor = Tensor.zeros shape ~device:t.device in
  Init.apply init tensor;
  add t ~name ~trainable tensor

let new_var_copy ?(trainable = true) t ~src ~name =
  add t ~name ~trainable (Declared_gen.Ops.to_ (Tensor.detach src) ~device:t.device ~copy:true)

let add_module t module_ =
  Declared_gen.Nn.module_to module_ ~device:t.device;
  let rec add_at t tensor = function
    | [] -> ()
    | [ name ] -> ignore (add t ~name ~trainable:(Tensor.requires_grad tensor) tensor)
    | name :: rest -> add_at (sub t name) tensor rest
  in
  Tree.entries Native.(call Object "module_state" [| handle module_ |])
  |> List.iter (fun (name, _) ->
      add_at t (Declared_gen.Nn.module_tensor module_ ~name) (String.split_on_char '.' name))

let all_vars t = List.rev_map (fun { path; tensor; _ } -> path, tensor) t.variables

let trainable_vars t =
  List.filter (fun variable -> variable.trainable) t.variables
  |> List.rev_map (fun variable -> variable.tensor)

let iter_trainable_vars t ~f =
  List.rev t.variables
  |> List.iter (fun { path; tensor; trainable } -> if trainable then f path tensor)

let num_trainable_vars t = t.trainable_count

let set_frozen frozen t =
  let rec mark t =
    t.frozen <- frozen;
    Hashtbl.iter (fun _ -> mark) t.subs
  in
  mark t;
  List.iter (fun v -> ignore (Tensor.set_requires_grad v ~r:(not frozen))) (trainable_vars t)

let freeze = set_frozen true
let unfreeze = set_frozen false

let copy ~src ~dst =
  Named.copy ~source:("the store " ^ src.name) (all_vars src) ~into:(all_vars dst)

let ( / ) = sub
let ( // ) = subi
