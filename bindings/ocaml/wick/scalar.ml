type _ t = Native.tensor

let int value = Native.(call Tensor "integer" [| int value |])
let float value = Native.(call Tensor "real" [| float value |])
let i = int
let f = float
let to_tensor number = number
