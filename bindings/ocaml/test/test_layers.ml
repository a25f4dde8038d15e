open Wick
open Check

let names vs = List.map fst (Var_store.all_vars vs)

let write filename text =
  let channel = open_out_bin filename in
  output_string channel text;
  close_out channel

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
      let visited = ref [] in
      Var_store.iter_trainable_vars vs ~f:(fun name _ -> visited := name :: !visited);
      assert (List.rev !visited = names vs);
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
  test "a linear interpolation is level beyond its knots" (fun () ->
      let open Optimizer.Linear_interpolation in
      let line = create [ 0., 1.; 4., 3.; 5., 0. ] in
      assert (List.map (eval line) [ -1.; 1.; 4.; 4.5; 9. ] = [ 1.; 1.5; 3.; 1.5; 0. ]);
      refused Value "not past" (fun () -> create [ 1., 0.; 1., 2. ]));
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
  test "a checkpointed loop goes on from its latest file" (fun () ->
      with_path "" @@ fun folder ->
      Sys.mkdir folder 0o700;
      write (Filename.concat folder "other.99") "";
      let sum_until failure =
        let vs = Var_store.create ~name:"sum" () and unused, _ = classifier () in
        let sum = Var_store.new_var vs ~trainable:false ~shape:[] ~init:Zeros ~name:"sum" in
        Checkpointing.loop ~start_index:1 ~end_index:13 ~var_stores:[ vs; unused ] ~only_keep:2
          ~checkpoint_base:(Filename.concat folder "run") ~checkpoint_every:(`iters 2)
          (fun ~index ->
             if index = failure then raise Exit;
             ignore (Tensor.add_scalar_ sum (Scalar.i index)));
        Tensor.float_value sum
      in
      raises Exit (fun () -> sum_until 12);
      assert (sum_until 10 = 91.);
      let files = List.sort compare (Array.to_list (Sys.readdir folder)) in
      assert (files = [ "other.99"; "run.10"; "run.12"; "run.final" ]));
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
      let seen = manual_seed 1; ref [] in
      Dataset_helper.iter data ~batch_size:3 ~f:(fun _ ~batch_images ~batch_labels ->
          close batch_images (Tensor.index_select data.train_images ~dim:0 ~index:batch_labels);
          seen := Array.to_list (Tensor.to_int1_exn batch_labels) @ !seen);
      assert (List.length (List.sort_uniq compare !seen) = 9 && List.mem 9 !seen);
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
  test "a text's batches hold each run, and the same one byte later" (fun () ->
      with_path ".txt" @@ fun filename ->
      refused File filename (fun () -> Text_helper.create ~filename);
      write filename "hello!\n";
      let text = Text_helper.create ~filename and runs = ref [] in
      let spell row = String.init 3 (fun at -> Text_helper.char text ~label:row.(at)) in
      let spelled batch = List.map spell (Array.to_list (Tensor.to_int2_exn batch)) in
      Text_helper.iter text ~seq_len:3 ~batch_size:2 ~f:(fun _ ~xs ~ys ->
          runs := List.combine (spelled xs) (spelled ys) @ !runs);
      assert (Text_helper.labels text = 6);
      let expected = [ "ell", "llo"; "hel", "ell"; "llo", "lo!"; "lo!", "o!\n" ] in
      assert (List.sort compare !runs = expected);
      refused Value "seq_len" (fun () ->
          Text_helper.iter text ~seq_len:7 ~batch_size:1 ~f:(fun _ ~xs:_ ~ys:_ -> ())));
  test "MNIST's images become rows from 0 to 1" (fun () ->
      with_path "" @@ fun prefix ->
      Sys.mkdir prefix 0o700;
      let part name pixels label =
        let put suffix = write (Filename.concat prefix (name ^ suffix)) in
        let one = "\000\000\000\001" and two = "\000\000\000\002" in
        put "-images-idx3-ubyte" ("\000\000\008\003" ^ one ^ one ^ two ^ pixels);
        put "-labels-idx1-ubyte" ("\000\000\008\001" ^ one ^ label)
      in
      part "train" "\255\000" "\007";
      part "t10k" "\051\255" "\002";
      let mnist = Mnist_helper.read_files ~prefix () in
      close mnist.test_images (Tensor.of_float2 [| [| 0.2; 1. |] |]);
      assert (Tensor.eq mnist.train_labels (Tensor.of_int1 [| 7 |])));
  finish ()
