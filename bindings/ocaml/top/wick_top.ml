(* Loading this library makes the toplevel print tensors. *)

let () =
  let phrase = Lexing.from_string "#install_printer Wick.Tensor.pp;;" in
  ignore (Toploop.execute_phrase false Format.err_formatter (!Toploop.parse_toplevel_phrase phrase))
