open Wick
open Check

let matrix () = Tensor.of_float2 [| [| 1.; 2.; 3. |]; [| 4.; 5.; 6. |] |]
let floats = Tensor.to_float1_exn

let () =
  test "a second backward raises, and leaves the gradient" (fun () ->
      let weights = Tensor.rand [ 6 ] ~requires_grad:true and inputs = Tensor.rand [ 6 ] in
      assert (not (Tensor.defined (Tensor.grad weights)));
      let product = Tensor.dot weights inputs in
      Tensor.backward product;
      refused State "second" (fun () -> Tensor.backward product);
      assert (Tensor.eq (Tensor.grad weights) inputs));
  test "failures have their cause and a readable message" (fun () ->
      refused Index "narrow" (fun () -> Tensor.narrow (matrix ()) ~dim:3 ~start:0 ~length:1);
      refused Shape "matmul" (fun () -> Tensor.mm (matrix ()) (matrix ()));
      refused Value "zero byte" (fun () -> Serialize.load ~filename:"a\000b");
      refused File "absent.pt" (fun () -> Serialize.load ~filename:"absent.pt");
      refused Device "cuda:65536" (fun () -> Tensor.ones [ 1 ] ~device:(Cuda 65536));
      refused Memory "" (fun () -> Tensor.ones [ 1 lsl 50 ]);
      assert (Printexc.to_string (Failed (Value, "why")) = "Wick.Failed: why"));
  test "handles are neither compared nor marshalled" (fun () ->
      let is_invalid action = try ignore (action ()); false with Invalid_argument _ -> true in
      assert (is_invalid (fun () -> matrix () = matrix ()));
      assert (is_invalid (fun () -> Marshal.to_string (matrix ()) [])));
  test "options, enums, numbers and every form of result arrive" (fun () ->
      let m = matrix () in
      let sums = Tensor.sum m ~dim:[ 1 ] ~keepdim:true in
      assert (Tensor.to_float2_exn sums = [| [| 6. |]; [| 15. |] |]);
      assert (Tensor.to_int1_exn (Tensor.argmax m ~dim:0) = [| 1; 1; 1 |]);
      let row = Tensor.get m 0 in
      assert (floats (Tensor.div_scalar row (Scalar.i 2) ~rounding_mode:`Floor) = [| 0.; 1.; 1. |]);
      assert (floats (Tensor.add row row ~alpha:(Scalar.f 0.5)) = [| 1.5; 3.; 4.5 |]);
      assert (floats Tensor.(row * f 2. - row / row) = [| 1.; 3.; 5. |]);
      assert (Tensor.kind Tensor.(row * f 2.) = T Float);
      assert (floats (Tensor.clamp row ~max:(Scalar.i 2)) = [| 1.; 2.; 2. |]);
      let values, indices = Tensor.topk row ~k:2 in
      assert (floats values = [| 3.; 2. |] && Tensor.to_int1_exn indices = [| 2; 1 |]);
      let _, inverse, counts = Tensor.unique (Tensor.of_int1 [| 7; 5; 7 |]) ~return_counts:true in
      assert (Tensor.to_int1_exn counts = [| 1; 2 |] && not (Tensor.defined inverse));
      assert (List.map Tensor.shape (Tensor.split m ~split_size:2 ~dim:1) = [ [ 2; 2 ]; [ 2; 1 ] ]);
      assert (Tensor.float_value (Tensor.einsum ~equation:"ij,ij" ~operands:[ m; m ]) = 91.);
      assert (Nn.init_calculate_gain ~nonlinearity:`Relu () = sqrt 2.);
      Tensor.(row += row);
      Tensor.(m.%.{[ 1; 2 ]} <- 9.);
      assert (Tensor.to_float2_exn m = [| [| 2.; 4.; 6. |]; [| 4.; 5.; 9. |] |]));
  test "ocaml-torch's own forms" (fun () ->
      let m = matrix () and pick = Some (Tensor.of_int1 [| 2; 0 |]) in
      let is rows t = assert (Tensor.to_float2_exn t = rows) in
      is [| [| 3.; 1. |]; [| 6.; 4. |] |] (Tensor.index m ~indices:[ None; pick ]);
      refused Index "too many" (fun () -> Tensor.index m ~indices:(List.init 40 (fun _ -> pick)));
      let ends = Tensor.slice m ~dim:1 ~start:None ~end_:None ~step:2 in
      is [| [| 1.; 4. |]; [| 3.; 6. |] |] (Tensor.tr ends);
      let row = Tensor.narrow m ~dim:0 ~start:0 ~length:1 and two = Scalar.i 2 in
      is [| [| 0.; 1.; 2. |] |] (Tensor.constant_pad_nd row ~pad:[ 1; -1 ]);
      is [| [| -1.; -2.; 3. |] |] Tensor.(where_self ~condition:(gt row two) row (-row));
      is [| [| 2.; 2.; 3. |] |] (Tensor.clamp_min row ~min:two);
      is [| [| 1.; 2.; 2. |] |] (Tensor.clamp_max row ~max:two);
      let plane change = Tensor.(get (get (change (view row ~size:[ 1; 1; 1; 3 ])) 0) 0) in
      is [| [| 2.; 1.; 2.; 3. |] |] (plane (Tensor.reflection_pad2d ~padding:[ 1; 0; 0; 0 ]));
      let upsample scales_h = Tensor.upsample_nearest2d ~output_size:[ 1; 4 ] ~scales_h in
      is [| [| 1.; 1.; 2.; 3. |] |] (plane (upsample None ~scales_w:None));
      refused Unsupported "None" (fun () -> plane (upsample (Some 2.) ~scales_w:None));
      close (Tensor.const_batch_norm m ~eps:4.) (Tensor.outer (Tensor.of_float1 [| -0.6; 0.6 |])
                                                   ~vec2:(Tensor.ones [ 3 ])));
  test "every kind is the one that C knows by that name" (fun () ->
      Kind.[ T Bool, "True"; T Uint8, "uint8"; T Int8, "=int8"; T Int16, "int16"; T Int, "int32"
           ; T Int64, "([1])"; T Half, "=float16"; T BFloat16, "bfloat16"; T Float, "([1.])"
           ; T Double, "float64" ]
      |> List.iter (fun (kind, shown) ->
          let t = Tensor.ones [ 1 ] ~kind in
          assert (Tensor.kind t = kind && contains (Tensor.to_string t ~line_size:80) shown)));
  test "arrays and Bigarrays keep their layout and values" (fun () ->
      let array = Tensor.to_bigarray (Tensor.tr (matrix ())) ~kind:Bigarray.int16_signed in
      assert (Bigarray.Genarray.get array [| 2; 0 |] = 3);
      let back = Tensor.of_bigarray array in
      assert (Tensor.kind back = T Int16);
      assert (Tensor.to_int2_exn back = [| [| 1; 4 |]; [| 2; 5 |]; [| 3; 6 |] |]);
      let cube = [| [| [| min_int; 2 |] |]; [| [| 3; max_int |] |] |] in
      assert (Tensor.to_int3 (Tensor.of_int3 cube) = Some cube);
      assert (floats (Tensor.of_float1 [||]) = [||]);
      assert (floats (Tensor.float_vec ~kind:`double [ 0.1 ]) = [| 0.1 |]);
      assert (Tensor.to_float1 (matrix ()) = None && Tensor.to_int2 (matrix ()) = None);
      refused Shape "[2, 3]" (fun () -> Tensor.copy_to_bigarray (matrix ()) array);
      refused Type "kind" (fun () -> Tensor.to_bigarray back ~kind:Bigarray.complex32);
      let large = Tensor.(of_int0 max_int + of_int0 1) in
      refused Value "fit" (fun () -> Tensor.int_value large);
      refused Value "fit" (fun () -> Tensor.to_int0_exn large));
  test "no_grad ends with its function, even if that raises" (fun () ->
      let x = Tensor.ones [ 2 ] ~requires_grad:true in
      assert (not (Tensor.requires_grad (Tensor.no_grad_ x ~f:Tensor.exp)));
      (try Tensor.no_grad (fun () -> raise Exit) with Exit -> ());
      assert (Tensor.requires_grad (Tensor.exp x)));
  test "second derivatives" (fun () ->
      let x = Tensor.ones [] ~scale:2. ~requires_grad:true in
      let slopes = Tensor.run_backward ~create_graph:true [ Tensor.(x * x * x) ] [ x ] in
      let curvatures = Tensor.run_backward slopes [ x ] in
      assert (List.map Tensor.float_value (slopes @ curvatures) = [ 12.; 12. ]));
  test "a long text is whole" (fun () ->
      let text = Tensor.to_string (Tensor.ones [ 900 ]) ~line_size:80 in
      assert (List.length (String.split_on_char '1' text) = 901));
  finish ()
