(** NVIDIA's GPUs. {!Wick.Device.best} finds those of any kind. *)

val device_count : unit -> int
val is_available : unit -> bool
