type t =
  | None
  | Elementwise_mean
  | Sum

let to_tag = function None -> `None | Elementwise_mean -> `Mean | Sum -> `Sum
