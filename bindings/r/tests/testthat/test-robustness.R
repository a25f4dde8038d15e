test_that("every declared operation outlives wrong arguments", {
  dead <- unserialize(serialize(torch_ones(1), NULL))
  wrong <- function() {
    list(
      torch_ones(2, 3), torch_ones(2, 3), torch_ones(4, 1, 2), torch_tensor(c(0L, 9L)), dead, NULL,
      torch_ones(0), torch_tensor(TRUE), NA, NaN, 0, 1, 2, -7, 2^40, c(2, 2^62), "text", sum,
      list(torch_ones(2), NULL), list(dead), torch_long(), torch_generator(), quote(x), list()
    )
  }
  functions <- Filter(function(f) is.function(f) && "C_call" %in% all.names(body(f)),
                      mget(getNamespaceExports("wick"), asNamespace("wick")))
  methods <- lapply(as.list(declared_methods), function(overloads) {
    function(x, ...) .Call(C_call, overloads, x, list(...))
  })
  expect_gt(length(functions), 350)
  torch_set_memory_limit(torch_memory_usage()[["in_use"]] + 2^28)
  on.exit(torch_set_memory_limit(0))
  set.seed(1)
  strangers <- character()
  for (f in c(functions[order(names(functions))], methods[order(names(methods))])) {
    values <- wrong()
    defaults <- formals(f)
    needed <- sum(vapply(seq_along(defaults), is_empty_argument, TRUE, expressions = defaults))
    for (trial in 1:20) {
      count <- if ("..." %in% names(defaults)) sample(4, 1) else needed + trial %% 3
      arguments <- sample(values, count, replace = TRUE)
      if (trial > 5 && count > 0) arguments[[1]] <- values[[1]]
      if (!("..." %in% names(defaults))) arguments <- head(arguments, length(defaults))
      tryCatch(suppressWarnings(call_with(f, arguments)), wick_error = identity,
               error = function(error) strangers <<- c(strangers, conditionMessage(error)))
    }
  }
  expect_identical(unique(strangers), character())
  expect_values(torch_ones(2) + 1, c(2, 2))
})

test_that("the glue holds when R collects at every allocation", {
  path <- tempfile()
  x <- torch_tensor(rbind(c(1, 3), c(4, 2)), requires_grad = TRUE)
  x$register_hook(function(grad) grad$neg())
  jit <- compiler::enableJIT(0)
  on.exit({
    gctorture(FALSE)
    compiler::enableJIT(jit)
  })
  gctorture(TRUE)
  best <- operate("max_along", x, dim = 2)
  chosen <- operate("gather", x, 2, matrix(2:1))
  .Call(C_differentiate, list(chosen), NULL, list(chosen),
        list(retain_graph = FALSE, create_graph = FALSE, allow_unused = FALSE, accumulate = TRUE))
  .Call(C_save, list(a = x), path)
  loaded <- as_array(.Call(C_load, path)$a)
  gctorture(FALSE)
  expect_values(best$indices, 2:1)
  expect_values(x$grad, rbind(c(0, -3), c(-4, 0)))
  expect_identical(loaded, as_array(x))
})

test_that("forked processes train", {
  threads <- torch_get_num_threads()
  on.exit(torch_set_num_threads(threads))
  torch_set_num_threads(2)
  x <- torch_rand(300, 300)
  work <- function(i) list(weights_of(fit_flowers()), as_array(x$mm(x)))
  expected <- work()
  expect_identical(parallel::mclapply(1:2, work, mc.cores = 2), list(expected, expected))
  expect_error(parallel::mclapply(1:2, torch_ones, mc.cores = 2)[[1]] + 1, "torch_save")
})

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
  before <- memory_after(30000)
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
