module Ops = Declared_gen.Ops

type t =
  { train_images : Tensor.t
  ; train_labels : Tensor.t
  ; test_images : Tensor.t
  ; test_labels : Tensor.t
  }

type augmentation =
  [ `flip
  | `crop_with_pad of int
  | `cutout of int
  ]

let rows images labels =
  match Tensor.shape images, Tensor.shape labels with
  | count :: _, other :: _ when count = other -> count
  | _ ->
    Native.fail Shape "the images, [%s], and the labels, [%s], must have the same number of rows"
      (Tensor.shape_str images) (Tensor.shape_str labels)

let check_batch_size size =
  if size < 1 then Native.fail Value "batch_size must be at least 1, not %d" size

(* For each image, the positions along [dim] counted from a random offset below [offsets]. *)
let random_positions images ~dim ~length ~offsets =
  let count, _, _, _ = Tensor.shape4_exn images in
  let options = Kind.T Int64, Tensor.device images in
  let size = List.init 4 (fun at -> if at = dim then length else 1) in
  ( Tensor.view (Tensor.arange ~end_:(Scalar.i length) ~options) ~size
  , Tensor.randint ~high:offsets ~size:[ count; 1; 1; 1 ] ~options )

let random_flip images =
  let _, coin = random_positions images ~dim:3 ~length:1 ~offsets:2 in
  Ops.where ~condition:(Tensor.gt coin (Scalar.i 0)) (Ops.flip images ~dims:[ 3 ]) images

let random_crop images ~pad =
  let _, _, height, width = Tensor.shape4_exn images in
  let crop dim length padded =
    let positions, offset = random_positions images ~dim ~length ~offsets:((2 * pad) + 1) in
    Ops.take_along_dim padded ~indices:(Ops.add positions offset) ~dim
  in
  Ops.pad images ~pad:[ pad; pad; pad; pad ] |> crop 2 height |> crop 3 width

let random_cutout images ~size =
  let _, _, height, width = Tensor.shape4_exn images in
  let inside dim length =
    let positions, offset = random_positions images ~dim ~length ~offsets:(length - size + 1) in
    let distance = Ops.sub positions offset in
    Ops.logical_and (Tensor.ge distance (Scalar.i 0)) (Tensor.lt distance (Scalar.i size))
  in
  let mask = Ops.logical_and (inside 2 height) (inside 3 width) in
  Ops.masked_fill images ~mask ~value:(Scalar.i 0)

let augment images = function
  | `flip -> random_flip images
  | `crop_with_pad pad -> random_crop images ~pad
  | `cutout size -> random_cutout images ~size

let pick ?device ?(augmentation = []) t index =
  let rows_of tensor =
    let index = Tensor.to_device index ~device:(Tensor.device tensor) in
    Tensor.to_device ?device (Ops.index_select tensor ~dim:0 ~index)
  in
  List.fold_left augment (rows_of t.train_images) augmentation, rows_of t.train_labels

let train_rows t = rows t.train_images t.train_labels
let on_cpu = Kind.T Int64, Device.Cpu

let train_batch ?device ?augmentation t ~batch_size ~batch_idx =
  check_batch_size batch_size;
  let positions = Tensor.arange ~end_:(Scalar.i batch_size) ~options:on_cpu in
  let positions = Ops.add_scalar positions (Scalar.i (batch_idx * batch_size)) in
  pick ?device ?augmentation t (Ops.remainder_scalar positions (Scalar.i (train_rows t)))

let batches_per_epoch t ~batch_size =
  check_batch_size batch_size;
  train_rows t / batch_size

let order t ~shuffle =
  let n = train_rows t in
  if shuffle
  then Tensor.randperm ~n ~options:on_cpu
  else Tensor.arange ~end_:(Scalar.i n) ~options:on_cpu

let iter ?device ?augmentation ?(shuffle = true) t ~f ~batch_size =
  let order = order t ~shuffle in
  for batch = 0 to batches_per_epoch t ~batch_size - 1 do
    let index = Ops.narrow order ~dim:0 ~start:(batch * batch_size) ~length:batch_size in
    let batch_images, batch_labels = pick ?device ?augmentation t index in
    f batch ~batch_images ~batch_labels
  done

let shuffle t =
  let train_images, train_labels = pick t (order t ~shuffle:true) in
  { t with train_images; train_labels }

(* The results of [f] for all batches of the first [count] rows, a short last one included. *)
let map_batches ?device images labels ~count ~batch_size f =
  check_batch_size batch_size;
  List.init (((count - 1) / batch_size) + 1) (fun batch ->
      let start = batch * batch_size in
      let length = min batch_size (count - start) in
      let part tensor = Tensor.to_device ?device (Ops.narrow tensor ~dim:0 ~start ~length) in
      f batch ~batch_images:(part images) ~batch_labels:(part labels))

let map ?device t ~f ~batch_size =
  let transform images labels =
    let home tensor = Tensor.to_device (Tensor.detach tensor) ~device:Cpu in
    let images, labels =
      map_batches ?device images labels ~count:(rows images labels) ~batch_size
        (fun batch ~batch_images ~batch_labels ->
           let images, labels = f batch ~batch_images ~batch_labels in
           home images, home labels)
      |> List.split
    in
    Ops.cat images, Ops.cat labels
  in
  let train_images, train_labels = transform t.train_images t.train_labels in
  let test_images, test_labels = transform t.test_images t.test_labels in
  { train_images; train_labels; test_images; test_labels }

let batch_accuracy ?device ?(samples = max_int) t part ~batch_size ~predict =
  let images, labels =
    match part with
    | `train -> t.train_images, t.train_labels
    | `test -> t.test_images, t.test_labels
  in
  let count = min samples (rows images labels) in
  let count_right _ ~batch_images ~batch_labels =
    let guesses = Ops.argmax (Tensor.no_grad_ batch_images ~f:predict) ~dim:(-1) in
    Tensor.int_value (Ops.sum (Ops.eq guesses (Ops.reshape_as batch_labels guesses)))
  in
  let right = map_batches ?device images labels ~count ~batch_size count_right in
  float (List.fold_left ( + ) 0 right) /. float count

let parts t =
  [ "train_images", t.train_images; "train_labels", t.train_labels
  ; "test_images", t.test_images; "test_labels", t.test_labels
  ]

let read_with_cache ~cache_file ~read =
  if Sys.file_exists cache_file
  then (
    let find = Named.find ~source:cache_file (Serialize.load_all ~filename:cache_file) in
    { train_images = find "train_images"
    ; train_labels = find "train_labels"
    ; test_images = find "test_images"
    ; test_labels = find "test_labels"
    })
  else (
    let t = read () in
    Serialize.save_multi ~named_tensors:(parts t) ~filename:cache_file;
    t)

let read_char_tensor filename =
  let read channel = really_input_string channel (in_channel_length channel) in
  let text =
    try
      let channel = open_in_bin filename in
      Fun.protect (fun () -> read channel) ~finally:(fun () -> close_in_noerr channel)
    with Sys_error reason -> Native.fail File "%s" reason
  in
  Bigarray.(genarray_of_array1 (Array1.init Char C_layout (String.length text) (String.get text)))
  |> Tensor.of_bigarray

let print_summary t = List.iter (fun (name, tensor) -> Tensor.print_shape ~name tensor) (parts t)
