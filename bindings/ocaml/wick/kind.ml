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

let bool = Bool
let u8 = Uint8
let i8 = Int8
let i16 = Int16
let i32 = Int
let i64 = Int64
let f16 = Half
let bf16 = BFloat16
let f32 = Float
let f64 = Double

let is_floating_point = function
  | T (Half | BFloat16 | Float | Double) -> true
  | _ -> false
