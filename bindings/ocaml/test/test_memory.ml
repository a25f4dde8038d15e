open Wick
open Check

(* How far wick's memory and OCaml's heap rise while [action] is repeated. *)
let peak count action =
  let used () = memory_in_use () + ((Gc.quick_stat ()).heap_words * 8) in
  let most = ref 0 in
  for _ = 1 to count do
    action ();
    most := max !most (used ())
  done;
  !most

let megabyte = 1 lsl 20

(* Unlike the counts above, this includes what the stubs allocate. *)
let resident () =
  let pages = Scanf.Scanning.open_in "/proc/self/statm" in
  Scanf.bscanf pages "%_d %d" (fun count -> Scanf.Scanning.close_in pages; count * 4096)

let () =
  test "100,000 steps do not grow memory" (fun () ->
      let vs, model = classifier () in
      let adam = Optimizer.adam vs ~learning_rate:1e-3 and inputs, targets = rows 4 in
      let run () = ignore (step adam model inputs targets) in
      let early = peak 10_000 run in
      let settled = resident () in
      assert (peak 100_000 run < early + megabyte && resident () < settled + (2 * megabyte)));
  test "hooks and custom gradients go with their graphs" (fun () ->
      let input = Tensor.ones [ 2 ] ~requires_grad:true and ballast = Weak.create 2 in
      let[@inline never] run () =
        let first = ref 1. and second = ref 2. in
        List.iteri (fun at cell -> Weak.set ballast at (Some cell)) [ first; second ];
        let backward ~saved:_ = List.map (fun grad -> Some (Tensor.scale grad !first)) in
        let output = List.hd (Autograd.custom [ input ] ~forward:(fun xs -> xs, []) ~backward) in
        ignore (Autograd.register_hook output ~f:(fun grad -> Tensor.scale grad !second));
        Gc.full_major ();
        Tensor.backward (Tensor.sum output)
      in
      run ();
      Gc.full_major ();
      close (Tensor.grad input) (Tensor.ones [ 2 ] ~scale:2.);
      Gc.full_major ();
      assert (not (Weak.check ballast 0 || Weak.check ballast 1)));
  test "failures leave nothing behind" (fun () ->
      let run () = refused Shape "cat" (fun () -> Tensor.(cat [ ones [ 2; 2 ]; ones [ 3; 3 ] ])) in
      let early = peak 5_000 run in
      assert (peak 20_000 run < early + megabyte));
  test "tensors are collected by their size" (fun () ->
      assert (peak 1000 (fun () -> ignore (Tensor.ones [ 16384 ])) < 8 * megabyte);
      assert (peak 100 (fun () -> ignore (Tensor.ones [ megabyte ])) < 40 * megabyte));
  test "graphs that small tensors hold are collected before the limit" (fun () ->
      let wide = Nn.linear ~in_features:1 ~out_features:4096 () in
      let narrow = Nn.linear ~in_features:4096 ~out_features:1 () in
      let model = Nn.sequential [ wide; narrow ] and input = Tensor.ones [ 64; 1 ] in
      let run () = ignore (Nn.forward model input) in
      assert (peak 200 run < 40 * megabyte);
      set_memory_limit (10 * megabyte);
      assert (peak 200 run < 10 * megabyte));
  finish ()
