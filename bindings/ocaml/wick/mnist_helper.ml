let image_w = 28
let image_h = 28
let image_dim = image_w * image_h
let label_count = 10

let read_files ?(prefix = "data") () =
  let read name =
    let path = Filename.concat prefix name in
    Serialize.load ~filename:(if Sys.file_exists (path ^ ".gz") then path ^ ".gz" else path)
  in
  let images part = Tensor.(flatten (read (part ^ "-images-idx3-ubyte")) / f 255.) in
  let labels part = Tensor.to_kind (read (part ^ "-labels-idx1-ubyte")) ~kind:(T Int64) in
  Dataset_helper.
    { train_images = images "train"
    ; train_labels = labels "train"
    ; test_images = images "t10k"
    ; test_labels = labels "t10k"
    }
