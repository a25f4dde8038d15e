(* Random arguments for calls_gen.ml: a few are sound, and most do not fit each other. *)

open Wick

let one_of choices () = List.nth choices (Random.int (List.length choices))
let maybe supply () = if Random.int 3 = 0 then Some (supply ()) else None
let several supply () = List.init (Random.int 4) (fun _ -> supply ())
let undefined = Tensor.grad (Tensor.ones [ 1 ])
let only_undefined = ref false
let int = one_of [ 0; 1; 1; 2; 2; 3; -1; -2; 17; -100; 1 lsl 40; max_int; min_int ]
let ints = several int
let float = one_of [ 0.; 0.5; 0.5; 1.; 2.; -1.; 1e300; nan; infinity; neg_infinity ]
let floats = several float
let bool = Random.bool
let text = one_of [ ""; "lr"; "weight"; "accuracy"; "epoch"; "ij,jk->ik"; "%s%n"; "\xff"; "a\000b" ]
let scalar () = Scalar.f (float ())
let kind = one_of Kind.[ T Bool; T Uint8; T Int; T Int64; T Half; T BFloat16; T Float; T Double ]
let device = one_of Device.[ Cpu; Cpu; Cpu; Cpu; Cuda (-1); Opencl 65536 ]
let generator () = generator ~seed:(int ())

let tensor () =
  let shape = one_of [ []; [ 0 ]; [ 3 ]; [ 2; 3 ]; [ 3; 2 ]; [ 2; 0; 3 ]; [ 2; 3; 2; 3 ] ] () in
  match Random.int 10 with
  | _ when !only_undefined -> undefined
  | 0 -> undefined
  | 1 -> Tensor.randn shape ~requires_grad:true
  | 2 -> Tensor.expand (Tensor.ones []) ~size:shape
  | 3 -> Tensor.full ~size:shape ~fill_value:(Scalar.i (int ())) ~options:(T Int64, Cpu)
  | 4 | 5 -> Tensor.ones shape ~kind:(kind ())
  | _ -> Tensor.randn shape

let tensors = several tensor
let linear () = Nn.linear ~in_features:3 ~out_features:2 ()
let module_ () = one_of [ linear; Nn.relu; Nn.lstm ~input_size:3 ~hidden_size:2 ] () ()
let modules = several module_
let optimizer () = Optim.adam (Nn.module_parameters (linear ()))
let schedule () = Optim.step_lr ~step_size:2. ()

(* One whose run is over. *)
let trainer =
  let kept = ref [] and vs = Var_store.create ~name:"model" () in
  let model = Layer.of_module vs (linear ()) in
  let optimizer = Optimizer.sgd vs ~learning_rate:0.1 in
  Trainer.fit (Trainer.create ~optimizer ~loss:Mse vs model) ~epochs:1 ~verbose:false
    ~inputs:(Tensor.ones [ 4; 3 ]) ~targets:(Tensor.ones [ 4; 2 ])
    ~hooks:[ Begin, fun trainer -> kept := [ trainer ] ]
  |> ignore;
  one_of !kept
