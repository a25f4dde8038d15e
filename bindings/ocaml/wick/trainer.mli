(** Fitting, evaluating and predicting, with checkpoints and recovery from a lost device.
    {!Wick.Train} makes the metrics and callbacks, and has what a hook can ask and tell. *)

type loss =
  | Cross_entropy
  | Nll
  | Mse
  | L1
  | Bce
  | Bce_with_logits
  | Custom of (Tensor.t -> targets:Tensor.t -> Tensor.t) (** the mean over a batch *)

type t

(** The model's variables must all be in the store, on whose device it runs. [capture], false by
    default, promises that the model and the loss do the same for every batch of one shape, so that
    steps may be replayed. *)
val create :
  ?capture:bool -> ?optimizer:Optimizer.t -> loss:loss -> Var_store.t -> Layer.t_with_training -> t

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
  ?valid:Tensor.t * Tensor.t -> ?valid_fraction:float -> ?callbacks:Native.callback list ->
  ?hooks:(event * (Native.trainer -> unit)) list -> ?checkpoint:string ->
  ?checkpoint_seconds:float -> ?verbose:bool -> t -> inputs:Tensor.t -> targets:Tensor.t -> history

(** "loss" and each metric, over the data. *)
val evaluate :
  ?batch_size:int -> ?metrics:Native.callback list -> t -> inputs:Tensor.t -> targets:Tensor.t ->
  (string * float) list

(** The model's output for every row, on the CPU. *)
val predict : ?batch_size:int -> t -> inputs:Tensor.t -> Tensor.t
