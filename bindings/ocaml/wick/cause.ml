(** Why a call failed. The order is that of wk_status. *)

type t =
  | Value (** an argument's value is not allowed *)
  | Shape
  | Type (** a kind of element is not allowed here *)
  | Index (** a dimension, position or label is out of range *)
  | Zero_division
  | Handle (** a tensor is undefined *)
  | State (** the call is not allowed now, as with a second backward *)
  | Memory
  | Unsupported
  | File (** the system refused to read or write *)
  | Format (** a file is damaged, or of another format *)
  | Device (** a device is missing, or operands are on different ones *)
  | Device_lost (** its worker died or hung, and its tensors are gone *)
  | Callback
  | Interrupted
