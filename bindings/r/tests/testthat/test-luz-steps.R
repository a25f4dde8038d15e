in_order <- list(shuffle = FALSE, drop_last = FALSE)

test_that("a backward of the user's trains as the trainer's does, and is clipped", {
  calls <- 0
  train <- function(backward) {
    torch_manual_seed(1)
    classifier |>
      set_hparams(width = 5) |>
      setup(nn_cross_entropy_loss(), optim_sgd, backward = backward) |>
      set_opt_hparams(!!!formals(optim_sgd)[-(1:2)], lr = quote(1 / 4)) |>
      fit(flowers, 2, luz_callback_gradient_clip(0.1), accelerator = accelerator(cpu = TRUE))
  }
  own <- train(function(loss) {
    calls <<- calls + ctx$training
    loss$backward()
  })
  expect_equal(weights_of(own), weights_of(train(NULL)), tolerance = 1e-5)
  expect_equal(calls, 8)
  expect_equal(nrow(own$model$net[[1]]$weight), 5)
})

test_that("several optimizers each follow their own loss", {
  rivals <- nn_module(
    initialize = function() {
      self$a <- nn_parameter(torch_zeros(1))
      self$b <- nn_parameter(torch_zeros(1))
    },
    set_optimizers = function() list(a = optim_sgd(self$a, 1), b = optim_sgd(self$b, 1)),
    loss = function(input, ...) {
      if (ctx$opt_name == "a") input$mean() * (self$a + self$b) else 5 * self$a + 3 * self$b
    }
  )
  updated <- NULL
  watcher <- luz_callback(on_train_batch_after_step = function() {
    updated <<- c(updated, self$ctx$opt_name)
  })
  data <- dataset(.length = function() 32, .getitem = function(i) list(2, list()))()
  fitted <- fit(setup(rivals), data, 2, watcher(), data, accelerator(cpu = TRUE))
  expect_equal(weights_of(fitted), list(a = -4, b = -6))
  expect_identical(updated, c("a", "b", "a", "b"))
  expect_equal(get_metrics(evaluate(fitted, data))$value, -20 - 38)
})

test_that("mixed precision computes in 16 bits, and learns the same", {
  dtypes <- NULL
  watcher <- luz_callback(on_train_batch_after_pred = function() dtypes <<- ctx$pred$dtype)
  mixed <- fit_flowers(callbacks = list(luz_callback_mixed_precision(), watcher()),
                       optimizer = optim_sgd)
  expect_true(dtypes == torch_bfloat16())
  expect_equal(weights_of(mixed), weights_of(fit_flowers(optimizer = optim_sgd)), tolerance = 0.01)
  expect_true(torch_mm(torch_eye(1), torch_eye(1))$dtype == torch_float())
  expect_error(fit_flowers(callbacks = list(luz_callback_mixed_precision(),
                                            luz_callback_accumulate_gradients(2))), "accumulated")
})

test_that("callbacks run without gradients, see whole batches and keep logs", {
  numbered <- dataset(.length = function() 150, .getbatch = function(i) {
    list(x = flowers[[1]][i, ], y = flowers[[2]][i], row = i)
  })
  watcher <- luz_callback(on_train_batch_end = function() {
    seen <- c(autograd_is_enabled(), length(ctx$data), ctx$batch$row[1]$item())
    ctx$log("seen", "train", list(seen), index = ctx$epoch)
  })
  fitted <- fit_flowers(data = numbered(), callbacks = list(watcher(), luz_callback_profile()),
                        dataloader_options = in_order, epochs = 2)
  expect_equal(fitted$records$seen$train[[2]][[3]], c(FALSE, 5, 65))
  expect_equal(lengths(fitted$records$profile), c(train = 2, epoch = 2, fit = 1))
  expect_true(fitted$model$device == "cpu")
})

test_that("a built-in metric can be limited to one set", {
  metrics <- luz_metric_set(valid_metrics = luz_metric_accuracy())
  records <- fit_flowers(metrics = metrics, valid_data = flowers, epochs = 1)$records$metrics
  expect_identical(lapply(records, function(epochs) names(epochs[[1]])),
                   list(train = "loss", valid = c("loss", "acc")))
})

test_that("two processes train as one does", {
  skip_if(Sys.which("mpirun") == "", "there is no Open MPI")
  path <- tempfile()
  program <- paste(
    "library(wick); source('helper.R'); both <- accelerator(cpu = TRUE, distributed = TRUE);",
    "torch_manual_seed(1); plan <- setup(classifier, nn_cross_entropy_loss(), optim_adam);",
    "fitted <- fit(set_opt_hparams(plan, lr = 0.03), flowers, 3, accelerator = both);",
    "if (both$rank == 1) saveRDS(weights_of(fitted), commandArgs(TRUE))"
  )
  options <- c("--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2")
  command <- c(file.path(R.home("bin"), "Rscript"), "-e", program, path)
  env <- c("R_TESTS=", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader")
  expect_equal(system2("mpirun", shQuote(c(options, command)), env = env), 0)
  expect_equal(readRDS(path), weights_of(fit_flowers()), tolerance = 1e-4)
})
