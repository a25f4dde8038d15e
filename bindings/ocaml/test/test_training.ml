open Wick
open Check

let captured_step optimizer model =
  Capture.create (fun batch -> [ step optimizer model (List.hd batch) (List.nth batch 1) ])

let inputs, targets = manual_seed 2; rows 128
let fit = Trainer.fit ~verbose:false ~batch_size:16 ~inputs ~targets

let () =
  test "replays equal eager steps, even if the step's temporaries grow old" (fun () ->
      let eager, eager_model = classifier () and vs, model = classifier () in
      let adam = Optimizer.adam eager ~learning_rate:0.1 in
      let ageing = Layer.of_fn (fun hidden -> Gc.minor (); Tensor.clone hidden) in
      let capture =
        captured_step (Optimizer.adam vs ~learning_rate:0.1) (Layer.sequential [ model; ageing ])
      in
      for _ = 1 to 20 do
        let inputs, targets = rows 8 in
        let loss = List.hd (Capture.call capture [ inputs; targets ]) in
        assert (Tensor.eq loss (step adam eager_model inputs targets))
      done;
      assert (Capture.replays capture >= 17 && same_variables eager vs));
  test "a step's exception arrives as itself, and the capture goes on" (fun () ->
      let factor = ref 0 in
      let capture =
        Capture.create (List.map (fun x -> Tensor.scale x (float (6 / !factor))))
      in
      let run () = List.hd (Capture.call capture ~variant:!factor [ Tensor.ones [] ]) in
      raises Division_by_zero run;
      let with_factor n = factor := n; Tensor.float_value (run ()) in
      assert (List.map with_factor [ 2; 3; 2 ] = [ 3.; 2.; 3. ] && Capture.replays capture = 1));
  test "fitting learns, and its figures agree with the predictions" (fun () ->
      let _, trainer = trainer () and metrics () = [ Train.metric ~kind:"accuracy" () ] in
      let history = fit trainer ~epochs:6 ~valid:(inputs, targets) ~callbacks:(metrics ()) in
      let accuracies = List.assoc "valid_accuracy" history.metrics in
      assert (history.epochs = 6 && history.ending = `Completed && List.nth accuracies 5 > 0.95);
      let figures = Trainer.evaluate trainer ~metrics:(metrics ()) ~inputs ~targets in
      assert (List.assoc "accuracy" figures = List.nth accuracies 5);
      close (Tensor.of_float0 (List.assoc "loss" figures))
        (Tensor.cross_entropy_for_logits (Trainer.predict trainer ~inputs) ~targets));
  test "each built-in loss is the operation of that name" (fun () ->
      let vs = Var_store.create ~name:"none" () in
      ignore (Var_store.new_var vs ~shape:[ 1 ] ~init:Zeros ~name:"unused");
      let inputs = Tensor.rand [ 128; 2 ] and shares = Tensor.rand [ 128; 2 ] in
      Trainer.[ Cross_entropy, targets, Ops.cross_entropy inputs ~target:targets
              ; Nll, targets, Ops.nll_loss inputs ~target:targets
              ; Mse, shares, Ops.mse_loss inputs ~target:shares
              ; L1, shares, Ops.l1_loss inputs ~target:shares
              ; Bce, shares, Tensor.bce_loss inputs ~targets:shares
              ; Bce_with_logits, shares, Tensor.bce_loss_with_logits inputs ~targets:shares ]
      |> List.iter (fun (loss, targets, expected) ->
          let figures = Trainer.evaluate (Trainer.create ~loss vs Layer.id_) ~inputs ~targets in
          close (Tensor.of_float0 (List.assoc "loss" figures)) expected));
  test "several inputs, outputs and targets keep their rows together" (fun () ->
      let vs = Var_store.create ~name:"pair" () in
      let wide = Layer.linear Var_store.(vs / "wide") ~input_dim:3 1 in
      let narrow = Layer.linear Var_store.(vs / "narrow") ~input_dim:1 2 in
      let model inputs ~is_training:_ = List.map2 Layer.forward [ wide; narrow ] inputs in
      let loss outputs ~targets = Tensor.(sum (stack (List.map2 mse_loss outputs targets))) in
      let optimizer = Optimizer.sgd vs ~learning_rate:0.2 and column = Tensor.randn [ 128; 1 ] in
      let targets = Tensor.[ sum inputs ~dim:[ 1 ] ~keepdim:true; hstack [ column; -column ] ] in
      let inputs = [ inputs; column ] in
      let trainer = Trainer.create_multi ~capture:true ~optimizer ~loss:(Custom loss) vs model in
      let history =
        Trainer.fit trainer ~verbose:false ~epochs:25 ~inputs ~targets ~valid:(inputs, targets)
      in
      assert (List.nth (List.assoc "valid_loss" history.metrics) 24 < 1e-8);
      assert (List.for_all2 (Tensor.allclose ~atol:1e-4) (Trainer.predict trainer ~inputs) targets);
      refused Shape "rows" (fun () ->
          Trainer.predict trainer ~inputs:[ List.hd inputs; Tensor.ones [ 5; 1 ] ]));
  test "a captured fit with a loss of its own equals the plain one" (fun () ->
      let calls = ref 0 and plain, plain_trainer = trainer () in
      ignore (fit plain_trainer ~epochs:3);
      let loss = Trainer.Custom (fun output -> Tensor.cross_entropy_for_logits output) in
      let vs, trainer = trainer ~capture:true ~loss ~before:(fun _ -> incr calls) () in
      ignore (fit trainer ~epochs:3);
      assert (!calls < 8 && same_variables plain vs));
  test "replays follow the phase through dropout and batch norm" (fun () ->
      let run capture =
        let vs, first = classifier () and calls = ref 0 in
        let rest = Nn.sequential [ Nn.batch_norm ~num_features:2 (); Nn.dropout () ] in
        let count = Layer.of_fn (fun input -> incr calls; Layer.forward first input) in
        let rest = Layer.of_module Var_store.(vs / "rest") rest in
        let model = Layer.sequential_ [ Layer.with_training count; rest ] in
        let optimizer = Optimizer.sgd vs ~learning_rate:0.1 in
        let trainer = Trainer.create ~capture ~optimizer ~loss:Cross_entropy vs model in
        let history = fit trainer ~epochs:4 ~valid:(inputs, targets) in
        history.metrics, !calls
      in
      let eager, eager_calls = run false and captured, calls = run true in
      assert (eager = captured && calls < eager_calls / 2));
  test "an optimizer for another store is refused" (fun () ->
      let vs, model = classifier () in
      let optimizer = Optimizer.sgd (fst (classifier ())) ~learning_rate:0.1 in
      let trainer = Trainer.create ~optimizer ~loss:Cross_entropy vs (Layer.with_training model) in
      refused Value "another" (fun () -> fit trainer));
  test "the model is told its phase, and hooks come in order" (fun () ->
      let log = ref [] in
      let note name = log := name :: !log in
      let _, trainer = trainer ~before:(fun training -> note (if training then "T" else "V")) () in
      let hooks =
        Trainer.[ Begin; Epoch_begin; Pass_begin; Batch_begin; After_forward; After_loss
                ; Before_update; After_update; Batch_end; Pass_end; Epoch_end; End ]
        |> List.mapi (fun index event -> event, fun _ -> note (string_of_int index))
      in
      Trainer.fit trainer ~verbose:false ~epochs:1 ~batch_size:128 ~inputs ~targets ~hooks
        ~valid:(inputs, targets)
      |> ignore;
      assert (String.concat " " (List.rev !log) = "0 1 2 3 T 4 5 6 7 8 9 2 3 V 4 5 8 9 10 11"));
  test "a run that is interrupted resumes from its checkpoint, exactly" (fun () ->
      Trainer.[ Batch_begin; After_forward; Batch_end ] |> List.iter @@ fun event ->
      with_path "" @@ fun checkpoint ->
      let whole, whole_trainer = trainer () in
      ignore (fit whole_trainer ~epochs:4);
      let break trainer = if Train.trainer_get trainer ~name:"updates" = 19. then raise Sys.Break in
      let first = fit (snd (trainer ())) ~epochs:4 ~checkpoint ~hooks:[ event, break ] in
      assert (first.ending = `Interrupted && first.epochs = 2);
      let vs, trainer = trainer () in
      assert ((fit trainer ~epochs:4 ~checkpoint).epochs = 4 && same_variables whole vs));
  test "a hook can stop the run, or raise" (fun () ->
      let _, trainer = trainer () in
      assert ((fit trainer ~hooks:[ Epoch_end, Train.trainer_stop ]).ending = `Stopped);
      let hooks = [ Trainer.After_loss, fun _ -> raise Exit ] in
      raises Exit (fun () -> fit trainer ~hooks);
      refused Shape "" (fun () -> Trainer.predict trainer ~inputs:(Tensor.ones [ 2; 5 ])));
  finish ()
