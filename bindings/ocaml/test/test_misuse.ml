open Wick
open Check

let () =
  Random.init 1;
  set_memory_limit (8 lsl 20);
  let accepted = ref 0 and refusals = ref 0 in
  Calls_gen.all
  |> List.iter (fun (name, needs_tensor, call) ->
      test name (fun () ->
          Hostile.only_undefined := true;
          if needs_tensor then assert (try call (); false with Failed _ -> true);
          Hostile.only_undefined := false;
          for _ = 1 to 60 do
            match call () with
            | () -> incr accepted
            | exception Failed (_, message) ->
              assert (String.length message > 10);
              incr refusals
          done));
  test "the arguments are both good and bad" (fun () ->
      assert (!accepted > 3000 && !refusals > 3000));
  finish ()
