module Optim = Declared_gen.Optim
module Nn = Declared_gen.Nn

type t =
  { optimizer : Native.optimizer
  ; vs : Var_store.t
  ; mutable known : int (* how many of the store's variables it has *)
  }

module Clip_grad = struct
  type t =
    | Norm2 of float
    | Value of float
end

module Linear_interpolation = struct
  type t = (float * float) * (float * float) list

  let create = function
    | [] -> Native.fail Value "a linear interpolation needs at least one knot"
    | first :: rest ->
      let follow previous (x, _) =
        if x > previous then x else Native.fail Value "the knot at %g is not past %g" x previous
      in
      ignore (List.fold_left follow (fst first) rest);
      first, rest

  let rec eval ((x0, y0), rest) x =
    match rest with
    | (x1, _ as next) :: rest when x >= x1 -> eval (next, rest) x
    | (x1, y1) :: _ when x > x0 -> y0 +. ((y1 -. y0) *. (x -. x0) /. (x1 -. x0))
    | _ -> y0
end

let create vs make =
  { optimizer = make (Var_store.trainable_vars vs); vs; known = Var_store.num_trainable_vars vs }

let sgd ?momentum ?dampening ?weight_decay ?nesterov vs ~learning_rate =
  create vs (Optim.sgd ~lr:learning_rate ?momentum ?dampening ?weight_decay ?nesterov)

let adam ?(beta1 = 0.9) ?(beta2 = 0.999) ?weight_decay ?eps vs ~learning_rate =
  create vs (Optim.adam ~lr:learning_rate ~betas:[ beta1; beta2 ] ?weight_decay ?eps)

let adamw ?(beta1 = 0.9) ?(beta2 = 0.999) ?weight_decay ?eps vs ~learning_rate =
  create vs (Optim.adamw ~lr:learning_rate ~betas:[ beta1; beta2 ] ?weight_decay ?eps)

let rmsprop ?alpha ?eps ?weight_decay ?momentum ?centered vs ~learning_rate =
  create vs (Optim.rmsprop ~lr:learning_rate ?alpha ?eps ?weight_decay ?momentum ?centered)

let variables t = Var_store.trainable_vars t.vs

let handle t =
  if t.known < Var_store.num_trainable_vars t.vs
  then (
    let later = List.filteri (fun index _ -> index >= t.known) (variables t) in
    let group = Optim.optimizer_add_group t.optimizer later in
    t.known <- t.known + List.length later;
    let value = Optim.optimizer_get t.optimizer ~name:"lr" in
    Optim.optimizer_set t.optimizer ~group ~name:"lr" ~value);
  t.optimizer

let zero_grad t = Optim.optimizer_zero_grad (handle t)

let step ?clip_grad t =
  (match (clip_grad : Clip_grad.t option) with
   | Some (Norm2 max_norm) -> ignore (Nn.clip_grad_norm_ (variables t) ~max_norm)
   | Some (Value clip_value) -> Nn.clip_grad_value_ (variables t) ~clip_value
   | None -> ());
  Optim.optimizer_step (handle t)

let backward_step ?clip_grad t ~loss =
  zero_grad t;
  Tensor.backward loss;
  step ?clip_grad t

let set_learning_rate t ~learning_rate =
  Optim.optimizer_set (handle t) ~name:"lr" ~value:learning_rate

let save t ~filename =
  Tree.save (Native.call Object "optimizer_state" [| Native.handle (handle t) |]) filename

let load_ t ~filename =
  let state = Tree.load filename in
  Native.call Nothing "optimizer_load_state" [| Native.handle (handle t); Native.handle state |]
