(** Batches from a data set that is held in tensors. Images are [batch; channels; height; width]. *)

type t =
  { train_images : Tensor.t
  ; train_labels : Tensor.t
  ; test_images : Tensor.t
  ; test_labels : Tensor.t
  }

(** Each is drawn anew for each image. *)
type augmentation =
  [ `flip
  | `crop_with_pad of int
  | `cutout of int
  ]

(** The training rows from [batch_idx * batch_size] on, going round at the end. *)
val train_batch :
  ?device:Device.t -> ?augmentation:augmentation list -> t -> batch_size:int -> batch_idx:int ->
  Tensor.t * Tensor.t

(** How many whole batches the training rows make. *)
val batches_per_epoch : t -> batch_size:int -> int

(** Calls [f] with each whole training batch and its number. [shuffle] defaults to true. *)
val iter :
  ?device:Device.t -> ?augmentation:augmentation list -> ?shuffle:bool -> t ->
  f:(int -> batch_images:Tensor.t -> batch_labels:Tensor.t -> unit) -> batch_size:int -> unit

(** Transforms every row of both parts, in batches. The results are on the CPU. *)
val map :
  ?device:Device.t -> t ->
  f:(int -> batch_images:Tensor.t -> batch_labels:Tensor.t -> Tensor.t * Tensor.t) ->
  batch_size:int -> t

(** The share of the first [samples] rows whose largest output is at their label. *)
val batch_accuracy :
  ?device:Device.t -> ?samples:int -> t -> [ `test | `train ] -> batch_size:int ->
  predict:(Tensor.t -> Tensor.t) -> float

(** Shuffles the training rows. *)
val shuffle : t -> t

val random_flip : Tensor.t -> Tensor.t
val random_crop : Tensor.t -> pad:int -> Tensor.t

(** Loads [cache_file] if it exists, and otherwise saves there what [read] gives. *)
val read_with_cache : cache_file:string -> read:(unit -> t) -> t

(** The bytes of a file, as [Uint8]. *)
val read_char_tensor : string -> Tensor.t

val print_summary : t -> unit
