# Seeds and generators.

#' Restarts the random numbers of tensors, dropout and shuffling, which `set.seed` does not affect.
torch_manual_seed <- function(seed) invisible(.Call(C_seed, NULL, seed))

#' The state of those numbers, which serve every device, as a tensor.
torch_get_rng_state <- function() .Call(C_random_state, NULL)

#' Puts such a state back.
torch_set_rng_state <- function(state) {
  expect_class(state, "torch_tensor", "state", "the result of `torch_get_rng_state`")
  invisible(.Call(C_random_state, state))
}

#' The same state.
cuda_get_rng_state <- function(device = NULL) torch_get_rng_state()

#' Puts it back.
cuda_set_rng_state <- function(state, device = NULL) torch_set_rng_state(state)

#' Uses a seed until the calling function returns, and then goes on as before.
local_torch_manual_seed <- function(seed, .env = parent.frame()) {
  defer(torch_set_rng_state, torch_get_rng_state(), .env)
  torch_manual_seed(seed)
}

#' Uses it for `code`.
with_torch_manual_seed <- function(code, ..., seed) {
  local_torch_manual_seed(seed)
  code
}

#' A separate stream of random numbers, with `$set_current_seed(seed)` and `$current_seed()`.
torch_generator <- function() {
  seed <- operate("randint_below", 2^53, 1)$item()
  `class<-`(.Call(C_generator, seed), "torch_generator")
}

`$.torch_generator` <- function(x, name) {
  switch(name,
    current_seed = function() .Call(C_seed, x, NULL),
    set_current_seed = function(seed) invisible(.Call(C_seed, x, seed)),
    refuse("value", "a generator has no `", name, "`")
  )
}
