test_that("objects come back from their files", {
  path <- tempfile("ü ")
  x <- torch_randn(2, 3)
  for (extra in list(1.5, 2L, "é", TRUE, NA, 1:3, factor("a"), list(a = 1, 2), list(), iris)) {
    torch_save(list(x = x, extra = extra), path)
    expect_identical(torch_load(path)$extra, extra)
    expect_true(torch_equal(torch_load(path)$x, x))
  }
  model <- classifier()
  x <- torch_randn(2, 4)
  torch_save(model, path)
  expect_true(torch_equal(torch_load(path)(x), model(x)))
  expect_true(torch_load(path)$parameters[[1]]$requires_grad)
  expect_true(torch_equal(classifier()$load_state_dict(load_state_dict(path))(x), model(x)))
  torch_save_safetensors(model$state_dict(), path)
  expect_true(torch_equal(classifier()$load_state_dict(load_state_dict(path))(x), model(x)))
})

test_that("shared lists and strings stay shared, in the file and after it", {
  tree <- list(bytes = raw(1000), text = strrep("a", 1000))
  for (level in 1:16) tree <- list(tree, state = tree)
  wide <- rep(list(raw(1e5), strrep("b", 1e5)), 200)
  bytes <- .Call(C_save, list(tree, wide), NULL)
  expect_lt(length(bytes), 3e5)
  torch_load(torch_serialize(list(1)))
  megabytes <- function() sum(gc()[, 2])
  before <- megabytes()
  loaded <- torch_load(bytes)
  expect_lt(megabytes() - before, 2)
  expect_identical(loaded[[2]], wide)
  expect_identical(loaded[[1]][[rep(1:2, 8)]], tree[[rep(1, 16)]])
  loaded[[1]][[1]][[1]] <- "changed"
  expect_type(loaded[[1]][[2]][[1]], "list")
})

test_that("a file that is missing or foreign says so", {
  path <- tempfile()
  expect_error(torch_load(path), class = "wick_file_error")
  writeLines("some text that is no model", path)
  expect_error(torch_load(path), class = "wick_format_error")
})

test_that("what saveRDS lost points to torch_save", {
  lose <- function(object) unserialize(serialize(object, NULL))
  expect_error(lose(torch_ones(1)) + 1, "torch_save", class = "wick_handle_error")
  expect_error(print(lose(torch_ones(1))), "torch_save")
  expect_error(lose(classifier())(torch_ones(4)), "torch_save")
  expect_error(lose(optim_sgd(classifier()$parameters))$step(), "torch_save")
  expect_error(predict(lose(fit_flowers(epochs = 1)), flowers[[1]]), "torch_save")
})

test_that("Python's wick and PyTorch read a model, and write one, with the same outputs", {
  python <- Sys.getenv("WICK_TEST_PYTHON")
  skip_if(python == "", "WICK_TEST_PYTHON names no Python with wick and torch")
  module <- nn_module(
    initialize = function() {
      self$net <- nn_sequential(
        nn_linear(4, 6), nn_batch_norm1d(6), nn_unflatten(2, 3:2),
        nn_conv1d(3, 4, 2, padding = 1, padding_mode = "reflect"),
        nn_transformer_encoder(nn_transformer_encoder_layer(3, 1, 5, batch_first = TRUE), 2),
        nn_flatten(), nn_linear(12, 3)
      )
    },
    forward = function(x) self$net(x)
  )
  fitted <- fit_flowers(module = module)
  x <- torch_tensor(flowers[[1]])
  folder <- tempfile()
  dir.create(folder)
  luz_save(fitted, file.path(folder, "model.pt"))
  torch_save(x, file.path(folder, "x.pt"))
  arguments <- shQuote(c(test_path("exchange.py"), folder))
  expect_equal(system2(python, arguments, env = "LD_LIBRARY_PATH="), 0) # R's would pick libpython
  for (library in c("wick", "torch")) {
    path <- file.path(folder, paste0(library, ".pt"))
    theirs <- torch_load(path)
    expect_values(theirs$first, as_array(predict(fitted, x)), 1e-5)
    model <- module()$load_state_dict(load_state_dict(path))$eval()
    expect_values(model(x), as_array(theirs$second), 1e-5)
    expect_false(torch_allclose(theirs$first, theirs$second))
  }
})

test_that("a model goes through bytes and connections, as packages store it", {
  model <- classifier()
  x <- torch_randn(2, 4)
  writing <- rawConnection(raw(), open = "wr")
  on.exit(close(writing))
  torch_save(model, writing)
  reading <- rawConnection(rawConnectionValue(writing))
  on.exit(close(reading), add = TRUE)
  path <- tempfile()
  torch_save(model, gzfile(path))
  for (source in list(reading, torch_serialize(model), gzfile(path))) {
    expect_true(torch_equal(torch_load(source)(x), model(x)))
  }
  expect_error(torch_load(as.raw(1:9)), class = "wick_format_error")
  expect_error(jit_trace(model, x), "no TorchScript", class = "wick_unsupported_error")
})
