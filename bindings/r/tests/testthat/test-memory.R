test_that("garbage is collected by its size, also once a large tensor has gone", {
  x <- torch_empty(2^27)
  x <- torch_empty(1)
  before <- bytes_in_use()
  most <- 0
  for (i in 1:250) {
    x <- torch_empty(2^20)
    most <- max(most, torch_memory_usage()[["in_use"]])
  }
  expect_lt(most - before, 2^28)
  torch_set_memory_limit(bytes_in_use() + 2^24)
  on.exit(torch_set_memory_limit(0))
  for (i in 1:10) x <- torch_empty(2^20)
  expect_error(torch_empty(2^23), class = "wick_memory_error")
})

test_that("100,000 steps do not grow the memory", {
  model <- nn_linear(2, 1)
  sgd <- optim_sgd(model$parameters)
  x <- torch_ones(1, 2)
  memory_after <- function(steps) {
    for (i in seq_len(steps)) {
      sgd$zero_grad()
      model(x)$backward()
      sgd$step()
    }
    c(wick = bytes_in_use(), r = sum(gc()[, "used"] * c(56, 8)))
  }
  before <- memory_after(10000)
  expect_true(all(memory_after(100000) - before < 1e6))
})

test_that("a run leaves nothing behind", {
  data <- dataloader(tensor_dataset(torch_ones(2000, 4), rep(1L, 2000)), 500)
  idle <- luz_callback(on_predict_end = function() NULL)
  run <- function() fit_flowers(data = data, valid_data = flowers, callbacks = idle(), epochs = 1)
  run()
  before <- bytes_in_use()
  for (i in 1:10) run()
  expect_lt(bytes_in_use() - before, 1e4)
})

test_that("what a forward pass leaves behind is released without the collector", {
  model <- nn_module(forward = function(x) {
    hidden <- nnf_relu(x * 2)
    hidden <- hidden$view(c(hidden$size(1), -1))$exp()
    (hidden[, 1:2] + hidden[, 3:4]) %>% torch_sum()
  })()
  x <- torch_ones(1e4, 4)
  before <- bytes_in_use()
  for (i in 1:5) expect_values(model(x), 4e4 * exp(2), 1e-5)
  expect_lt(torch_memory_usage()[["in_use"]] - before, 4e4)
})

test_that("what it keeps in any way stays", {
  kept <- list()
  `foil<-` <- function(x, value) function() value
  model <- nn_module(forward = function(x, fails = FALSE) {
    local <- x * 2
    self$field <- x * 3
    kept <<- list(function() local, (x * 4)$add, call("identity", x * 5), structure(1, a = x * 6),
                  (function(...) function() ..1)(x * 7))
    if (fails) stop(errorCondition("mine", tensor = x * 8))
    list(list(x * 9))
  })()
  x <- torch_ones(1)
  expect_values(tryCatch(model(x, TRUE), error = function(error) error$tensor), 8)
  expect_values(model(x)[[1]][[1]], 9)
  expect_values(torch_cat(list(kept[[1]](), model$field, kept[[2]](0), kept[[2]](1) - 1,
                               eval(kept[[3]]), attr(kept[[4]], "a"), kept[[5]]())),
                c(2, 3, 4, 4, 5, 6, 7))
  expect_values(torch_cat(lapply(1:2, x$add)), c(2, 3))
  foiled <- nn_module(forward = function(x) {
    foil(kept) <<- x * 2
    x
  })()
  foiled(x)
  expect_error(kept() + 1, "replacement function", class = "wick_handle_error")
})

test_that("a hook that reaches its tensor is freed with it, and not before", {
  seen <- 0
  step <- function(x) {
    hidden <- x * 2
    hidden$register_hook(function(grad) seen <<- seen + 1)
    result <- hidden$exp()
    result$sum()
  }
  x <- torch_zeros(1e5, requires_grad = TRUE)
  step(x)$backward()
  before <- bytes_in_use()
  for (i in 1:3) {
    loss <- step(x)
    gc()
    loss$backward(retain_graph = TRUE)
    gc()
    loss$backward()
  }
  expect_equal(seen, 7)
  rm(loss)
  expect_lt(bytes_in_use() - before, 4e5)

  hooked_leaf <- function(size) {
    leaf <- torch_empty(size, requires_grad = TRUE)
    leaf$register_hook(function(grad) grad * length(leaf))
    leaf
  }
  live <- hooked_leaf(3)
  torch_set_memory_limit(bytes_in_use() + 2^24)
  on.exit(torch_set_memory_limit(0))
  for (i in 1:10) hooked_leaf(2^20)
  sum(live)$backward()
  expect_values(live$grad, c(3, 3, 3))
})
