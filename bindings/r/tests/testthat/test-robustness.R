wrong <- function() {
  dead <- unserialize(serialize(torch_ones(1), NULL))
  list(
    torch_ones(2, 3), torch_ones(2, 3), torch_ones(4, 1, 2), torch_tensor(c(0L, 9L)), dead, NULL,
    torch_ones(0), torch_tensor(TRUE), NA, NaN, 0, 1, 2, -7, 2^40, c(2, 2^62), "text", sum,
    list(torch_ones(2), NULL), list(dead), torch_long(), torch_generator(), quote(x), list(), 1:3,
    structure(1, class = "wick_slice"), structure(99L, class = "torch_dtype")
  )
}

exports <- mget(sort(getNamespaceExports("wick")), asNamespace("wick"))
is_declared <- vapply(exports, function(f) "C_call" %in% all.names(body(f)), TRUE)

# Returns the messages of the errors that are not wick's own.
misuse <- function(functions, trials) {
  torch_set_memory_limit(torch_memory_usage()[["in_use"]] + 2^28)
  on.exit(torch_set_memory_limit(0))
  set.seed(1)
  strangers <- character()
  for (f in functions) {
    values <- wrong()
    defaults <- formals(f)
    needed <- sum(vapply(seq_along(defaults), is_empty_argument, TRUE, expressions = defaults))
    for (trial in seq_len(trials)) {
      count <- if ("..." %in% names(defaults)) sample(4, 1) else needed + trial %% 3
      arguments <- sample(values, count, replace = TRUE)
      if (trial > trials / 4 && count > 0) arguments[[1]] <- values[[1]]
      if (!("..." %in% names(defaults))) arguments <- head(arguments, length(defaults))
      tryCatch(suppressWarnings(call_with(f, arguments)), wick_error = identity,
               error = function(error) strangers <<- c(strangers, conditionMessage(error)))
    }
  }
  unique(strangers)
}

as_method <- function(name) function(x, ...) `$.torch_tensor`(x, name)(...)

test_that("every declared operation outlives wrong arguments", {
  expect_gt(sum(is_declared), 350)
  methods <- lapply(sort(names(declared_methods)), as_method)
  expect_identical(misuse(c(exports[is_declared], methods), 20), character())
  expect_values(torch_ones(2) + 1, c(2, 2))
})

test_that("so does every other function, unless it changes a setting", {
  folder <- tempfile()
  dir.create(folder)
  before <- setwd(folder)
  on.exit(setwd(before))
  changes_setting <- grepl("^(local_|(un)?set_autocast)|_set_", names(exports))
  others <- c(exports[!is_declared & !changes_setting], `[.torch_tensor`,
              lapply(setdiff(names(tensor_methods), "print"), as_method))
  expect_no_match(misuse(others, 8), "can only be applied to|bad address|unimplemented type")
  expect_values(torch_ones(2) + 1, c(2, 2))
})

test_that("Ctrl-C stops a long operation", {
  threads <- torch_get_num_threads()
  on.exit(torch_set_num_threads(threads))
  torch_set_num_threads(1)
  x <- torch_ones(6000, 6000)
  product <- NULL
  system(paste("(sleep 0.3; kill -INT", Sys.getpid(), ")"), wait = FALSE)
  expect_s3_class(tryCatch(product <- torch_mm(x, x), interrupt = identity), "interrupt")
  expect_null(product)
  expect_values(sum(x[1]), 6000)
})

test_that("the glue holds when R collects at every allocation", {
  path <- tempfile()
  x <- torch_tensor(rbind(c(1, 3), c(4, 2)), requires_grad = TRUE)
  x$register_hook(function(grad) grad$neg())
  model <- nn_module(forward = function(x) x$view(1, -1)[, 2:3] %>% torch_add(., 1))()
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
  output <- model(x)
  gctorture2(1000)
  fitted <- fit_flowers(epochs = 1, callbacks = luz_callback_profile())
  gctorture(FALSE)
  expect_values(output, rbind(c(4, 5)))
  expect_identical(weights_of(fitted), weights_of(fit_flowers(epochs = 1)))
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
