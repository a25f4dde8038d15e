(** The types of elements. *)

type _ t =
  | Bool : [ `bool ] t
  | Uint8 : [ `u8 ] t
  | Int8 : [ `i8 ] t
  | Int16 : [ `i16 ] t
  | Int : [ `i32 ] t
  | Int64 : [ `i64 ] t
  | Half : [ `f16 ] t
  | BFloat16 : [ `bf16 ] t
  | Float : [ `f32 ] t
  | Double : [ `f64 ] t

type packed = T : _ t -> packed

val bool : [ `bool ] t
val u8 : [ `u8 ] t
val i8 : [ `i8 ] t
val i16 : [ `i16 ] t
val i32 : [ `i32 ] t
val i64 : [ `i64 ] t
val f16 : [ `f16 ] t
val bf16 : [ `bf16 ] t
val f32 : [ `f32 ] t
val f64 : [ `f64 ] t
val is_floating_point : packed -> bool
