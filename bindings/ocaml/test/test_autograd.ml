open Wick
open Check

let variable values = Tensor.set_requires_grad (Tensor.of_float1 values) ~r:true
let gradient t = Tensor.to_float1_exn (Tensor.grad t)

(* Gives a product, whose gradient is ten times the true one, and a sum. *)
let exaggerated x y =
  Autograd.custom [ x; y ]
    ~forward:(fun _ -> Tensor.[ x * y; x + y ], [ y ])
    ~backward:(fun ~saved grads ->
        assert (not (Tensor.defined (List.nth grads 1)));
        [ Some Tensor.(List.hd grads * List.hd saved * f 10.); None ])

let () =
  test "a hook changes the gradient until it is removed" (fun () ->
      let x = variable [| 1.; 2. |] in
      let run () = Tensor.(zero_grad x; backward (sum (x * x))); gradient x in
      let hook = Autograd.register_hook x ~f:Tensor.neg in
      Gc.compact ();
      assert (run () = [| -2.; -4. |]);
      Autograd.remove_hook hook;
      assert (run () = [| 2.; 4. |]));
  test "a custom gradient gets what was saved, and may leave an input out" (fun () ->
      let x = variable [| 1.; 2. |] and y = variable [| 3.; 5. |] in
      let product = List.hd (exaggerated x y) in
      assert (Tensor.to_float1_exn product = [| 3.; 10. |]);
      Tensor.backward (Tensor.sum product);
      assert (gradient x = [| 30.; 50. |] && not (Tensor.defined (Tensor.grad y))));
  test "a custom gradient can be differentiated again" (fun () ->
      let x = variable [| 2. |] in
      let backward ~saved = List.map2 (fun x dy -> Some Tensor.(f 3. * x * x * dy)) saved in
      let cubes = Autograd.custom [ x ] ~backward ~forward:(fun xs -> Tensor.[ x * x * x ], xs) in
      let slopes = Tensor.run_backward ~create_graph:true cubes [ x ] in
      let curvatures = Tensor.run_backward slopes [ x ] in
      assert (List.map Tensor.float_value (slopes @ curvatures) = [ 12.; 12. ]));
  test "a gradient that raises or does not fit ends backward" (fun () ->
      let x = variable [| 1.; 2. |] in
      let hooked f () =
        let y = Tensor.exp x in
        ignore (Autograd.register_hook y ~f);
        Tensor.backward (Tensor.sum y)
      in
      raises Exit (hooked (fun _ -> raise Exit));
      refused Shape "hook" (hooked (fun _ -> Tensor.ones [ 3 ]));
      refused Shape "matmul" (hooked (Tensor.mm (Tensor.ones [ 3 ])));
      let backward ~saved:_ _ = [] in
      let outputs = Autograd.custom [ x ] ~forward:(fun xs -> xs, []) ~backward in
      refused Value "0 gradients for 1" (fun () -> Tensor.backward (Tensor.sum (List.hd outputs)));
      refused Handle "" (fun () -> Autograd.register_hook (Tensor.new_tensor ()) ~f:Fun.id);
      assert (not (Tensor.defined (Tensor.grad x))));
  finish ()
