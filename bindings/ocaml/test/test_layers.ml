open Wick
open Check

let names vs = List.map fst (Var_store.all_vars vs)

let data =
  let count = Tensor.arange ~end_:(Scalar.i 120) ~options:(T Float, Cpu) in
  let images = Tensor.view (Tensor.add_scalar count (Scalar.i 1)) ~size:[ 10; 1; 3; 4 ] in
  let labels = Tensor.arange ~end_:(Scalar.i 10) ~options:(T Int64, Cpu) in
  Dataset_helper.
    { train_images = images; train_labels = labels; test_images = images; test_labels = labels }

let () =
  test "variables are named by their path, in order" (fun () ->
      let vs, _ = classifier () in
      ignore (Layer.linear Var_store.(vs // 0) ~use_bias:false ~input_dim:1 1);
      assert (names vs = [ "0.weight"; "0.bias"; "2.weight"; "2.bias"; "0.weight_1" ]);
      assert (names Var_store.(vs // 2) = [ "weight"; "bias" ]);
      refused Value "dot" (fun () -> Var_store.sub vs "a.b"));
  test "a step moves what is not frozen, later variables included" (fun () ->
      let vs = Var_store.create ~name:"sum" () in
      let variable name = Var_store.new_var (Var_store.sub vs name) ~shape:[ 2 ] ~init:Ones ~name in
      let early = variable "early" and frozen = variable "frozen" in
      let optimizer = Optimizer.sgd vs ~learning_rate:1. in
      Optimizer.set_learning_rate optimizer ~learning_rate:0.5;
      let late = variable "late" in
      Var_store.(freeze (vs / "frozen"));
      let loss = Tensor.(sum (early + frozen + late)) in
      Optimizer.backward_step optimizer ~loss ~clip_grad:(Value 0.25);
      let moved = List.map (fun t -> Tensor.get_float1 t 1) [ early; frozen; late ] in
      assert (moved = [ 0.875; 1.; 0.875 ]));
  test "batch norm learns its statistics in training alone" (fun () ->
      let vs = Var_store.create ~name:"norm" () in
      let norm = Layer.batch_norm2d vs 1 in
      let mean_after is_training =
        ignore (Layer.forward_ norm data.train_images ~is_training);
        List.assoc "running_mean" (Var_store.all_vars vs)
      in
      close (mean_after false) (Tensor.zeros [ 1 ]);
      close (mean_after true) (Tensor.of_float1 [| 6.05 |]);
      assert (Var_store.num_trainable_vars vs = 2));
  test "convolutions take their sizes in order" (fun () ->
      let vs = Var_store.create ~name:"convolutions" () in
      let down = Layer.conv2d vs ~ksize:(2, 3) ~stride:(1, 2) ~padding:(0, 1) ~input_dim:1 5 in
      let up = Layer.conv_transpose2d_ vs ~ksize:3 ~stride:2 ~output_padding:1 ~input_dim:5 2 in
      let middle = Layer.forward down data.train_images in
      assert (Tensor.shape middle = [ 10; 5; 2; 2 ]);
      assert (Tensor.shape (Layer.forward up middle) = [ 10; 2; 6; 6 ]));
  test "a recurrent layer's steps equal its sequence" (fun () ->
      let vs = Var_store.create ~name:"recurrent" () and input = Tensor.randn [ 2; 5; 3 ] in
      let agree (type state) (module R : Layer.Recurrent with type state = state) hidden =
        let layer = R.create vs ~input_dim:3 ~hidden_size:4 in
        let start = R.zero_state layer ~batch_size:2 in
        let stepped = List.fold_left (R.step layer) start (Tensor.unbind input ~dim:1) in
        close (hidden stepped) (hidden (snd (R.seq layer input ~is_training:false)))
      in
      agree (module Layer.Lstm) (fun (`h_c (h, c)) -> Tensor.stack [ h; c ]);
      agree (module Layer.Gru) (fun (`state h) -> h));
  test "a model and its optimizer resume exactly" (fun () ->
      with_path ".pt" @@ fun filename ->
      let vs, model = classifier () and other, other_model = classifier () in
      let inputs, targets = rows 8 in
      let adam = Optimizer.adam vs ~learning_rate:0.1 in
      let other_adam = Optimizer.adam other ~learning_rate:0.5 in
      ignore (step adam model inputs targets);
      Optimizer.save adam ~filename;
      Optimizer.load_ other_adam ~filename;
      Var_store.copy ~src:vs ~dst:other;
      ignore (step adam model inputs targets, step other_adam other_model inputs targets);
      assert (same_variables vs other));
  test "a file that does not fit changes nothing" (fun () ->
      with_path ".safetensors" @@ fun filename ->
      let a = Tensor.ones [ 2 ] and target = Tensor.zeros [ 2 ] in
      Serialize.save_multi ~named_tensors:[ "a", a; "b", Tensor.ones [ 1 ] ] ~filename;
      let load name () = Serialize.load_multi_ ~named_tensors:[ "a", target; name, a ] ~filename in
      refused Shape "\"b\" is [1]" (load "b");
      refused Value "\"c\"" (load "c");
      assert (Tensor.eq target (Tensor.zeros [ 2 ]));
      refused Format "load_all" (fun () -> Serialize.load ~filename);
      refused Value "twice" (fun () ->
          Serialize.save_multi ~named_tensors:[ "a", a; "a", a ] ~filename);
      Serialize.save a ~filename:(filename ^ ".pt");
      Sys.rename (filename ^ ".pt") filename;
      assert (Tensor.eq (Serialize.load ~filename) a));
  test "batches keep images with their labels" (fun () ->
      let _, labels = Dataset_helper.train_batch data ~batch_size:4 ~batch_idx:2 in
      assert (Tensor.to_int1_exn labels = [| 8; 9; 0; 1 |]);
      let seen = ref [] in
      Dataset_helper.iter data ~shuffle:true ~batch_size:3 ~f:(fun _ ~batch_images ~batch_labels ->
          close batch_images (Tensor.index_select data.train_images ~dim:0 ~index:batch_labels);
          seen := Array.to_list (Tensor.to_int1_exn batch_labels) @ !seen);
      assert (List.length (List.sort_uniq compare !seen) = 9);
      let negate _ ~batch_images ~batch_labels = Tensor.neg batch_images, batch_labels in
      let negated = Dataset_helper.map data ~f:negate ~batch_size:4 in
      close negated.test_images (Tensor.neg data.test_images);
      let ninth images = Tensor.narrow (Tensor.flatten images) ~dim:1 ~start:0 ~length:10 in
      assert (Dataset_helper.batch_accuracy data `test ~batch_size:4 ~predict:ninth = 0.1));
  test "augmentations are drawn for each image" (fun () ->
      manual_seed 3;
      let batch how =
        fst (Dataset_helper.train_batch data ~augmentation:[ how ] ~batch_size:10 ~batch_idx:0)
      in
      let zeros how =
        Tensor.(to_int1_exn (sum (eq_scalar (batch how) (Scalar.i 0)) ~dim:[ 1; 2; 3 ]))
        |> Array.to_list |> List.sort_uniq compare
      in
      assert (zeros (`cutout 2) = [ 4 ]);
      let padded = zeros (`crop_with_pad 1) in
      assert (List.length padded > 1 && List.for_all (fun n -> List.mem n [ 0; 3; 4; 6 ]) padded);
      let is_flipped image = Tensor.(float_get image [ 0; 0; 0 ] > float_get image [ 0; 0; 1 ]) in
      let flips = List.map is_flipped (Tensor.to_list (batch `flip)) in
      assert (List.mem true flips && List.mem false flips));
  test "a cached data set is read once" (fun () ->
      with_path ".pt" @@ fun cache_file ->
      ignore (Dataset_helper.read_with_cache ~cache_file ~read:(fun () -> data));
      let read () = failwith "read twice" in
      let again = Dataset_helper.read_with_cache ~cache_file ~read in
      assert (Tensor.eq again.test_labels data.test_labels));
  finish ()
