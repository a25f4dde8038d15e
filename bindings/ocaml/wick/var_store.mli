(** A model's variables, named by their paths in a tree: [vs / "head"] holds "head.weight". *)

type t

val create : ?frozen:bool -> ?device:Device.t -> name:string -> unit -> t
val sub : t -> string -> t
val subi : t -> int -> t
val ( / ) : t -> string -> t
val ( // ) : t -> int -> t
val name : t -> string
val device : t -> Device.t

module Init : sig
  type t =
    | Zeros
    | Ones
    | Const of float
    | Normal of
        { mean : float
        ; stdev : float
        }
    | Uniform of float * float
    | Copy of Tensor.t

  (** Overwrites a tensor. *)
  val apply : t -> Tensor.t -> unit
end

(** A name that is taken becomes "name_1", "name_2" and so on. *)
val new_var : ?trainable:bool -> t -> shape:int list -> init:Init.t -> name:string -> Tensor.t

val new_var_copy : ?trainable:bool -> t -> src:Tensor.t -> name:string -> Tensor.t

(** Adds the parameters and buffers of a module from {!Wick.Nn}, under PyTorch's names, after moving
    it to the store's device. *)
val add_module : t -> Native.module_ -> unit

(** These list the variables in the order in which they were made, those of substores included. *)

val all_vars : t -> (string * Tensor.t) list
val trainable_vars : t -> Tensor.t list
val iter_trainable_vars : t -> f:(string -> Tensor.t -> unit) -> unit
val num_trainable_vars : t -> int
val freeze : t -> unit
val unfreeze : t -> unit

(** Copies each variable of [dst] from [src]; or none, if one is missing or has another shape. *)
val copy : src:t -> dst:t -> unit
