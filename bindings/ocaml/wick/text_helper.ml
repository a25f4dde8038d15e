type t =
  { content : Tensor.t (* a label for each byte *)
  ; bytes : Tensor.t (* a byte for each label *)
  }

let create ~filename =
  let text = Dataset_helper.read_char_tensor filename in
  let bytes, content, _ = Tensor.unique text ~return_inverse:true in
  { content; bytes }

let total_length t = Tensor.shape1_exn t.content
let labels t = Tensor.shape1_exn t.bytes
let char t ~label = Char.chr (Tensor.get_int1 t.bytes label)

let iter ?device t ~f ~seq_len ~batch_size =
  let size = [ total_length t - seq_len; seq_len ] in
  if List.exists (fun length -> length < 1) size
  then Native.fail Value "seq_len must be from 1 to %d, not %d" (total_length t - 1) seq_len;
  let from storage_offset = Tensor.as_strided t.content ~size ~stride:[ 1; 1 ] ~storage_offset in
  let xs = from 0 and ys = from 1 in
  Dataset_helper.iter ?device ~batch_size
    { train_images = xs; train_labels = ys; test_images = xs; test_labels = ys }
    ~f:(fun index ~batch_images ~batch_labels -> f index ~xs:batch_images ~ys:batch_labels)
