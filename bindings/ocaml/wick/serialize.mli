(** Files that PyTorch and wick's other languages share. A save is atomic. A load tells the format
    from the contents (PyTorch, safetensors, NumPy or IDX), runs no code, and gives CPU tensors. *)

(** One tensor, as [torch.save] writes it. *)
val save : Tensor.t -> filename:string -> unit

val load : filename:string -> Tensor.t

(** A state dict: safetensors if [filename] ends in ".safetensors", and otherwise PyTorch's. *)
val save_multi : named_tensors:(string * Tensor.t) list -> filename:string -> unit

val load_all : filename:string -> (string * Tensor.t) list
val load_multi : names:string list -> filename:string -> Tensor.t list

(** Copies into the given tensors, converting kinds and devices. If a name is missing or a shape
    differs, it copies nothing. *)
val load_multi_ : named_tensors:(string * Tensor.t) list -> filename:string -> unit
