open Native
module Train = Declared_gen.Train

type 'data loss =
  | Cross_entropy
  | Nll
  | Mse
  | L1
  | Bce
  | Bce_with_logits
  | Custom of ('data -> targets:'data -> Tensor.t)

type 'data t =
  { capture : bool
  ; optimizer : Optimizer.t option
  ; loss : 'data loss
  ; vs : Var_store.t
  ; model : 'data -> is_training:bool -> 'data
  ; to_list : 'data -> Tensor.t list
  ; of_list : Tensor.t list -> 'data
  }

type event =
  | Begin
  | Epoch_begin
  | Pass_begin
  | Batch_begin
  | After_forward
  | After_loss
  | Before_update
  | After_update
  | Batch_end
  | Pass_end
  | Epoch_end
  | End

type history =
  { metrics : (string * float list) list
  ; epochs : int
  ; ending : [ `Completed | `Stopped | `Interrupted ]
  ; best_epoch : int option
  }

let create_multi ?(capture = false) ?optimizer ~loss vs model =
  { capture; optimizer; loss; vs; model; to_list = Fun.id; of_list = Fun.id }

let create ?(capture = false) ?optimizer ~loss vs model =
  let only = function
    | [ tensor ] -> tensor
    | tensors -> fail Value "expected one tensor, not %d; use create_multi" (List.length tensors)
  in
  let model = Layer.forward_ model in
  { capture; optimizer; loss; vs; model; to_list = (fun tensor -> [ tensor ]); of_list = only }

(* The numbers of <wick/train.h>. *)

let loss_code = function
  | Custom _ -> 0
  | Cross_entropy -> 1
  | Nll -> 2
  | Mse -> 3
  | L1 -> 4
  | Bce -> 5
  | Bce_with_logits -> 6

let event_bit = function
  | Begin -> 0x1
  | Epoch_begin -> 0x2
  | Pass_begin -> 0x4
  | Batch_begin -> 0x8
  | After_forward -> 0x10
  | After_loss -> 0x20
  | Before_update -> 0x40
  | After_update -> 0x80
  | Batch_end -> 0x100
  | Pass_end -> 0x200
  | Epoch_end -> 0x400
  | End -> 0x800

let list_tensors_bit = 1 lsl 16
let forward_bit = 1 lsl 19
let loss_bit = 1 lsl 20

(* What the model does for the trainer, by event. *)
let duties t =
  let list_tensors trainer =
    let state = Tree.of_entries [ "model", Tree.of_named_tensors (Var_store.all_vars t.vs) ] in
    call Nothing "trainer_set_state" [| handle trainer; handle state |]
  in
  let computing slot compute =
    let[@inline never] fill trainer = Train.trainer_set_tensors trainer ~slot (compute trainer) in
    fun trainer ->
      fill trainer;
      if t.capture then drop_temporaries ()
  in
  let read trainer slot = t.of_list (Train.trainer_tensors trainer ~slot) in
  let forward trainer =
    let is_training = Train.trainer_get trainer ~name:"phase" = 0. in
    t.to_list (t.model (read trainer `Inputs) ~is_training)
  in
  let own_loss loss trainer = [ loss (read trainer `Outputs) ~targets:(read trainer `Targets) ] in
  [ list_tensors_bit, list_tensors; forward_bit, computing `Outputs forward ]
  @ match t.loss with Custom loss -> [ loss_bit, computing `Loss (own_loss loss) ] | _ -> []

let callback_for name handlers : callback =
  let events = List.fold_left (fun events (bit, _) -> events lor bit) 0 handlers in
  call Object "callback_new" [| text name; int events |]

let run result name ?batch_size ?(callbacks = []) ?(hooks = []) ?(verbose = false) t data =
  let duties = duties t in
  let hooks = List.map (fun (event, hook) -> event_bit event, hook) hooks in
  let handlers = duties @ hooks in
  let answer = function
    | Event (event, trainer) ->
      List.iter (fun (bit, handler) -> if bit = event then handler trainer) handlers
    | Print text -> Printf.printf "%s%!" text
    | Step _ -> ()
  in
  let learner =
    [| handle (callback_for "model" duties); maybe handle (Option.map Optimizer.handle t.optimizer)
     ; int (loss_code t.loss); bool t.capture; handles (callback_for "hooks" hooks :: callbacks)
     ; maybe int batch_size; bool verbose
    |]
  in
  call result name (Array.concat [ learner; data; [| serve answer |] ])

let tensors t data = handles (t.to_list data)
let map_entries convert tree = List.map (fun (name, item) -> name, convert item) (Tree.entries tree)

(* The trainer saves the store's variables and clears their gradients, and knows of no others. *)
let check_optimizer vs optimizer =
  let own = Var_store.trainable_vars vs in
  if not (List.for_all (fun variable -> List.memq variable own) (Optimizer.variables optimizer))
  then fail Value "the optimizer has variables of another store than %S" (Var_store.name vs)

let fit ?epochs ?batch_size ?shuffle ?drop_last ?valid ?valid_fraction ?callbacks ?hooks ?checkpoint
    ?checkpoint_seconds ?(verbose = true) t ~inputs ~targets =
  Option.iter (check_optimizer t.vs) t.optimizer;
  let field =
    run Object "fit" ?batch_size ?callbacks ?hooks ~verbose t
      [| tensors t inputs; tensors t targets; maybe int epochs; maybe bool shuffle
       ; maybe bool drop_last; maybe (tensors t) (Option.map fst valid)
       ; maybe (tensors t) (Option.map snd valid); maybe float valid_fraction
       ; maybe text checkpoint; maybe float checkpoint_seconds
      |]
    |> Tree.get
  in
  let by_epoch values = List.map Tree.to_float (Tree.items values) in
  { metrics = map_entries by_epoch (field "metrics")
  ; epochs = Tree.to_int (field "epochs")
  ; ending = [| `Completed; `Stopped; `Interrupted |].(Tree.to_int (field "ending"))
  ; best_epoch = (match Tree.to_int (field "best_epoch") with 0 -> None | epoch -> Some epoch)
  }

let evaluate ?batch_size ?metrics t ~inputs ~targets =
  run Object "evaluate" ?batch_size ?callbacks:metrics t [| tensors t inputs; tensors t targets |]
  |> map_entries Tree.to_float

let predict ?batch_size t ~inputs =
  t.of_list (run Tensors "predict" ?batch_size t [| tensors t inputs; handles [] |])
