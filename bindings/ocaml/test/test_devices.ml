(* WICK_MPS makes an OpenCL device stand in for a Mac's. *)

open Wick
open Check

let kill_worker device = Unix.kill (Device.info device).worker_pid Sys.sigkill
let doubled t = Tensor.to_float1_exn (Tensor.scale t 2.)

let () =
  test "devices are found and described" (fun () ->
      assert (Device.of_string "opencl" = Opencl 0 && Device.count (Opencl 0) > 0);
      assert ((Device.info (Opencl 0)).self_test = "passed" && (Device.info Cpu).worker_pid = 0);
      refused Device "" (fun () -> Device.info (Cuda (Cuda.device_count ()))));
  test "a killed worker is an exception, and the device works again" (fun () ->
      Device.[ Opencl 0; Mps ] |> List.iter @@ fun device ->
      let values = Tensor.of_float1 [| 1.; 2. |] ~device in
      assert (Tensor.device values = device && doubled values = [| 2.; 4. |]);
      refused Device "" (fun () -> Tensor.(values + ones [ 2 ]));
      kill_worker device;
      refused Device_lost "worker" (fun () -> doubled values);
      assert (Tensor.shape values = [ 2 ] && doubled (Tensor.ones [ 1 ] ~device) = [| 2. |]));
  test "the trainer outlives its worker, and ends as if it had lived" (fun () ->
      let device = Device.Opencl 0 and inputs, targets = manual_seed 2; rows 64 in
      let fit ?capture ?before ?hooks () =
        let vs, trainer = trainer ?capture ?before ~device () in
        let history = Trainer.fit trainer ?hooks ~verbose:false ~epochs:4 ~inputs ~targets in
        assert (history.ending = `Completed && history.epochs = 4);
        vs
      in
      let on_fifth action =
        let calls = ref 0 in
        fun _ -> incr calls; if !calls = 5 then action ()
      in
      let whole = fit () in
      let expected = List.map (Tensor.to_device ~device:Cpu) (Var_store.trainable_vars whole) in
      let survives fit =
        let worker = (Device.info device).worker_pid in
        let variables = Var_store.trainable_vars (fit ()) in
        assert ((Device.info device).worker_pid <> worker);
        List.iter2 (fun got -> close (Tensor.to_device got ~device:Cpu)) variables expected
      in
      survives (fit ~capture:true ~hooks:[ Batch_end, on_fifth (fun () -> kill_worker device) ]);
      let meet_the_loss () = kill_worker device; Device.synchronize device in
      survives (fit ~before:(on_fifth meet_the_loss)));
  finish ()
