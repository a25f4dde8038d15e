(** Fitting, evaluating and predicting, with checkpoints and recovery from a lost device.
    {!Wick.Train} makes the metrics and callbacks, and has what a hook can ask and tell. *)

(** A built-in loss compares the first output with the first target. *)
type 'data loss =
  | Cross_entropy
  | Nll
  | Mse
  | L1
  | Bce
  | Bce_with_logits
  | Custom of ('data -> targets:'data -> Tensor.t) (** the mean over a batch *)

(** Inputs, outputs and targets are ['data]: each one tensor, or each a list of them. *)
type 'data t

(** The model's variables must all be in the store, on whose device it runs. [capture], false by
    default, promises that the model and the loss do the same for every batch of one shape, so that
    steps may be replayed. *)
val create :
  ?capture:bool -> ?optimizer:Optimizer.t -> loss:Tensor.t loss -> Var_store.t ->
  Layer.t_with_training -> Tensor.t t

(** The same for a model with several inputs, outputs or targets. *)
val create_multi :
  ?capture:bool -> ?optimizer:Optimizer.t -> loss:Tensor.t list loss -> Var_store.t ->
  (Tensor.t list -> is_training:bool -> Tensor.t list) -> Tensor.t list t

(** A hook for [After_forward], [After_loss] or [Before_update] keeps steps from being replayed. *)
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
  { metrics : (string * float list) list (** such as "train_loss", with a value for each epoch *)
  ; epochs : int (** those of a resumed checkpoint included *)
  ; ending : [ `Completed | `Stopped | `Interrupted ]
  ; best_epoch : int option (** the one that [Train.keep_best_model] put back *)
  }

(** By default 10 shuffled epochs in batches of 32, with a line printed for each.

    [checkpoint] is a folder that gets a checkpoint after every epoch and every
    [checkpoint_seconds]; if it has one already, the run goes on from there. [Sys.Break] ends the
    run as [`Interrupted]. Any other exception of the model or a hook ends it, and is raised. *)
val fit :
  ?epochs:int -> ?batch_size:int -> ?shuffle:bool -> ?drop_last:bool ->
  ?valid:'data * 'data -> ?valid_fraction:float -> ?callbacks:Native.callback list ->
  ?hooks:(event * (Native.trainer -> unit)) list -> ?checkpoint:string ->
  ?checkpoint_seconds:float -> ?verbose:bool -> 'data t -> inputs:'data -> targets:'data -> history

(** "loss" and each metric, over the data. *)
val evaluate :
  ?batch_size:int -> ?metrics:Native.callback list -> 'data t -> inputs:'data -> targets:'data ->
  (string * float) list

(** The model's output for every row, on the CPU. *)
val predict : ?batch_size:int -> 'data t -> inputs:'data -> 'data
