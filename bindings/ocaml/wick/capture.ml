open Native

type t =
  { capture : [ `Capture ] handle
  ; step : Tensor.t list -> Tensor.t list
  }

let create step = { capture = call Object "capture_new" [||]; step }
let replays t = call Integer "capture_replays" [| handle t.capture |]

(* A function of its own, so that no stack frame has the step's tensors once it returns. *)
let[@inline never] run t = function
  | Step request ->
    let inputs = request.inputs and outputs = request.outputs in
    request.inputs <- [];
    let append output = call Nothing "list_append" [| handle outputs; handle output |] in
    List.iter append (t.step inputs);
    release outputs
  | Event _ | Print _ -> ()

let call ?(variant = 0) t inputs =
  let answer request =
    run t request;
    drop_temporaries ()
  in
  call Tensors "capture_call" [| handle t.capture; handles inputs; int variant; serve answer |]
