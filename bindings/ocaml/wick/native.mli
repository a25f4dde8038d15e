(** The boundary with C. The order of every variant here is known to the stubs. *)

(** {1 Failures} *)

exception Failed of Cause.t * string

val fail : Cause.t -> ('a, unit, string, 'b) format4 -> 'a

(** {1 Objects} *)

type 'kind handle
type tensor = [ `Tensor ] handle
type generator = [ `Generator ] handle
type module_ = [ `Module ] handle
type optimizer = [ `Optimizer ] handle
type schedule = [ `Schedule ] handle
type callback = [ `Callback ] handle
type trainer = [ `Trainer ] handle

(** Whether it is other than the absent handle. *)
val is_defined : _ handle -> bool

(** Releases it now, which leaves it absent. *)
val release : _ handle -> unit

(** {1 Calls} *)

(** What wick asks of OCaml during a call. *)
type request =
  | Step of
      { mutable inputs : tensor list
      ; outputs : [ `List ] handle
      }
  | Event of int * trainer
  | Print of string

type argument

val int : int -> argument
val bool : bool -> argument
val float : float -> argument
val handle : _ handle -> argument
val ints : int list -> argument
val floats : float list -> argument
val handles : _ handle list -> argument
val text : string -> argument
val data : (_, _, Bigarray.c_layout) Bigarray.Genarray.t -> argument

(** What answers this call's requests. *)
val serve : (request -> unit) -> argument

(** A closure for wick to keep, from saved tensors and the outputs' gradients to those of the
    inputs. It must be the last argument. *)
val keep : (tensor list -> tensor list -> tensor list) -> argument

(** [None] leaves the choice to wick. *)
val maybe : ('a -> argument) -> 'a option -> argument

type _ result =
  | Nothing : unit result
  | Truth : bool result
  | Integer : int result
  | Real : float result
  | Text : string result
  | Integers : int array result
  | Object : _ handle result
  | Tensor : tensor result
  | Tensors : tensor list result
  | Pair : (tensor * tensor) result
  | Triple : (tensor * tensor * tensor) result
  | Quadruple : (tensor * tensor * tensor * tensor) result

(** Calls the function of this name in the stubs, which the result and the arguments must fit. An
    exception of a callback or a signal's handler ends the call, and is then raised again. *)
val call : 'a result -> string -> argument array -> 'a

(** Collects the tensors that were made since the current request began, if any are left. A step
    whose temporaries outlive it is never replayed. *)
val drop_temporaries : unit -> unit
