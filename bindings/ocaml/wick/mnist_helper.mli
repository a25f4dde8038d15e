(** MNIST, and data sets in its format such as Fashion-MNIST. *)

val image_w : int
val image_h : int
val image_dim : int
val label_count : int

(** Reads the four files, gzipped or not, from the folder [prefix], by default "data". An image is a
    row of floats from 0 to 1, and a label an [Int64]. *)
val read_files : ?prefix:string -> unit -> Dataset_helper.t
