(* Signals and threads during long calls. *)

open Wick
open Check

(* Minutes of work in one call. *)
let endless =
  let layer = Nn.linear ~in_features:512 ~out_features:512 () in
  let model = Nn.sequential (List.init 20_000 (fun _ -> layer)) in
  fun () -> Tensor.no_grad (fun () -> Nn.forward model (Tensor.ones [ 1024; 512 ]))

(* The timer counts this process's own work, so a busy machine does not make it early. *)
let soon action =
  Sys.set_signal Sys.sigprof (Signal_handle (fun _ -> action ()));
  ignore (Unix.setitimer ITIMER_PROF { it_value = 0.1; it_interval = 0. })

let stir_the_heap () =
  ignore (Tensor.ones [ 3 ]);
  Gc.compact ()

let () =
  test "a signal's exception ends a long call" (fun () ->
      [ Sys.Break; Exit ] |> List.iter @@ fun error ->
      soon (fun () -> stir_the_heap (); raise error);
      raises error endless);
  test "Ctrl-C ends a run of replays in order, and another exception is raised" (fun () ->
      let inputs, targets = rows 64 in
      let fit error () =
        Trainer.fit (snd (trainer ~capture:true ())) ~verbose:false ~epochs:10_000_000 ~inputs
          ~targets ~hooks:[ Begin, fun _ -> soon (fun () -> raise error) ]
      in
      assert ((fit Sys.Break ()).ending = `Interrupted);
      raises Exit (fit Exit));
  test "another thread runs, and collects, during a long call" (fun () ->
      let other () =
        ignore (Thread.sigmask SIG_BLOCK [ Sys.sigprof ]);
        for _ = 1 to 20 do
          Thread.delay 0.005;
          stir_the_heap ()
        done;
        soon (fun () -> raise Exit)
      in
      ignore (Thread.create other ());
      raises Exit endless);
  finish ()
