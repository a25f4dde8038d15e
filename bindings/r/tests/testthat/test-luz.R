rows <- dataset(
  .length = function() 150,
  .getitem = function(i) list(x = unname(flowers[[1]][i, ]), y = flowers[[2]][i])
)

test_that("fit learns, and its results have luz's shapes", {
  fitted <- fit_flowers(metrics = luz_metric_accuracy(), valid_data = 0.2, epochs = 20)
  metrics <- get_metrics(fitted)
  expect_named(metrics, c("set", "metric", "epoch", "value"))
  expect_identical(metrics$metric, rep(c("loss", "acc"), 40))
  expect_identical(metrics$set, rep(c("train", "valid"), each = 40))
  expect_equal(fitted$records$metrics$valid[[20]]$acc, metrics$value[[80]])
  scores <- predict(fitted, flowers[[1]])
  accuracy <- mean(as.integer(scores$argmax(2)) == as.integer(flowers[[2]]))
  expect_gt(accuracy, 0.9)
  loss <- nnf_cross_entropy(scores, torch_tensor(flowers[[2]]))$item()
  expect_equal(get_metrics(evaluate(fitted, flowers)),
               data.frame(metric = c("loss", "acc"), value = c(loss, accuracy)), tolerance = 1e-5)
  expect_output(print(fitted), "completed after 20 epochs")
  drawing <- tempfile()
  pdf(drawing, compress = FALSE)
  plot(fitted)
  dev.off()
  expect_match(readLines(drawing), "(acc)", fixed = TRUE, all = FALSE, useBytes = TRUE)
  luz_save(fitted, drawing)
  expect_true(torch_equal(predict(luz_load(drawing), flowers[[1]]), scores))
})

test_that("arrays, datasets, loaders, and a loss or step of the user's all train alike", {
  in_order <- list(shuffle = FALSE, drop_last = FALSE)
  expected <- weights_of(fit_flowers(dataloader_options = in_order))
  stepping <- nn_module(inherit = classifier, step = function() {
    ctx$pred <- self$forward(ctx$input)
    loss <- nnf_cross_entropy(ctx$pred, ctx$target)
    if (ctx$training) {
      ctx$optimizers$opt$zero_grad()
      loss$backward()
      ctx$optimizers$opt$step()
    }
    ctx$loss$opt <- loss$detach()
  })
  others <- list(
    fit_flowers(data = rows(), dataloader_options = in_order),
    fit_flowers(data = dataloader(rows(), 32)),
    fit_flowers(loss = function(x, y) nnf_cross_entropy(x, y), dataloader_options = in_order),
    fit_flowers(module = stepping, loss = NULL, valid_data = flowers, dataloader_options = in_order)
  )
  for (other in others) expect_equal(weights_of(other), expected, tolerance = 1e-5)
})

test_that("only a forward that surely repeats itself is captured", {
  with_forward <- function(forward) nn_module(inherit = classifier, forward = forward)
  expect_true(is_repeatable(classifier()))
  expect_true(is_repeatable(with_forward(function(x) {
    hidden <- x$view(c(-1, 4)) %>%
      self$net() %>%
      nnf_relu()
    hidden * 2
  })()))
  for (forward in c(function(x) self$net(x) * runif(1), function(x) self$net(x) * pi,
                    function(x) self$last <- self$net(x), function(x) pi <- self$net(x) * pi)) {
    expect_false(is_repeatable(with_forward(forward)()))
  }
  calls <- 0
  counting <- nn_module(inherit = classifier, forward = function(x) {
    calls <<- calls + 1
    self$net(x)
  })
  expect_identical(weights_of(fit_flowers(module = counting)), weights_of(fit_flowers()))
  expect_equal(calls, 12)
})

test_that("callbacks and metrics of the user's see the run", {
  seen <- character()
  watcher <- luz_callback(
    on_fit_begin = function() seen <<- c(seen, "begin"),
    on_train_batch_end = function() {
      if (ctx$iter == 4) seen <<- c(seen, paste(ctx$epoch, nrow(ctx$pred), length(ctx$loss$opt)))
    },
    on_valid_end = function() ctx$log_metric("twice", 2 * ctx$get_metric("loss", "valid")),
    on_epoch_end = function() if (ctx$epoch == 2) ctx$stop(),
    on_early_stopping = function() seen <<- c(seen, "stopped")
  )
  count <- luz_metric(abbrev = "Rows",
    initialize = function() self$rows <- 0,
    update = function(preds, target) self$rows <- self$rows + nrow(preds),
    compute = function() self$rows
  )
  records <- fit_flowers(callbacks = list(watcher()), metrics = list(count()),
                         valid_data = flowers)$records$metrics
  expect_identical(seen, c("begin", "1 32 1", "2 32 1", "stopped"))
  expect_equal(c(records$train[[2]]$rows, records$valid[[2]]$rows), c(128, 150))
  expect_equal(records$valid[[2]]$twice, 2 * records$valid[[2]]$loss)
  failing <- luz_callback(on_epoch_end = function() stop(errorCondition("mine", class = "own")))
  expect_error(fit_flowers(callbacks = failing()), class = "own")
  expect_warning(fit_flowers(callbacks = luz_callback(on_epoch_done = identity)()), "on_epoch_done")
})

test_that("the built-in callbacks do their work", {
  folder <- tempfile()
  dir.create(folder)
  rates <- NULL
  fitted <- fit_flowers(valid_data = flowers, epochs = 9, callbacks = list(
    luz_callback(on_epoch_end = function() rates <<- c(rates, ctx$opt$param_groups[[1]]$lr))(),
    luz_callback_lr_scheduler(lr_step, step_size = 1, gamma = 0.5),
    luz_callback_early_stopping(patience = 2, min_delta = 9),
    luz_callback_keep_best_model(mode = "max"), luz_callback_gradient_clip(),
    luz_callback_csv_logger(file.path(folder, "log.csv")),
    luz_callback_model_checkpoint(file.path(folder, "{epoch:02d}.pt"))
  ))
  expect_equal(rates, 0.03 * 0.5^(0:2))
  expect_equal(nrow(read.csv(file.path(folder, "log.csv"))), 3)
  first <- load_state_dict(file.path(folder, "01.pt"))
  expect_identical(weights_of(fitted), lapply(first, as_array))
})

test_that("mistakes in the data are named", {
  labels <- as.integer(flowers[[2]])
  expect_error(fit_flowers(data = list(flowers[[1]], labels - 1L)),
               "label 0 in row 1 .*from 1 to 3")
  expect_error(fit_flowers(data = list(replace(flowers[[1]], 7, NA), labels)), "row 7")
  expect_error(fit_flowers(data = list(flowers[[1]], labels[-1])), "equally many rows")
  expect_error(fit_flowers(epoch_count = 1), "epoch_count")
})

test_that("Ctrl-C ends a run in good order, and the next goes on from there", {
  resume <- luz_callback_auto_resume(tempfile())
  schedule <- function() luz_callback_lr_scheduler(lr_lambda, function(epoch) 0.5^epoch)
  pressing <- luz_callback(on_train_batch_end = function() {
    if (ctx$epoch < 2) return()
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(5)
  })
  callbacks <- list(resume, schedule(), pressing())
  expect_warning(fitted <- fit_flowers(callbacks = callbacks), "interrupted")
  expect_length(fitted$records$metrics$train, 1)
  expect_identical(weights_of(fit_flowers(callbacks = list(resume, schedule()))),
                   weights_of(fit_flowers(callbacks = schedule())))
  expect_false(dir.exists(resume$.checkpoint))
})

test_that("the finder tries growing rates", {
  found <- lr_finder(setup(classifier, nnf_cross_entropy, optim_sgd), flowers, steps = 7)
  expect_equal(found$lr, 10^(-7:-1))
})

test_that("a run on a GPU outlives its worker", {
  skip_if_not(backends_mps_is_available(), "there is no mps device, nor WICK_MPS")
  is_killed <- FALSE
  killer <- luz_callback(on_train_batch_end = function() {
    if (ctx$epoch == 2 && !is_killed) {
      is_killed <<- tools::pskill(torch_device_info(ctx$device)$worker_pid, tools::SIGKILL)
      ctx$pred$sum()$item()
    }
  })
  expect_warning(fitted <- fit_flowers(callbacks = killer(), device = "mps"), "new worker")
  expect_equal(weights_of(fitted), weights_of(fit_flowers()), tolerance = 1e-3)
})

test_that("mixup blends inputs and losses alike", {
  x <- torch_eye(3)
  y <- torch_tensor(1:3)
  mixed <- nnf_mixup(x, y, torch_tensor(c(0.2, 0.5, 0.9)))
  scores <- torch_randn(3, 3)
  expect_values(nn_mixup_loss(nn_cross_entropy_loss())(scores, mixed$y),
                nnf_cross_entropy(scores, mixed$x)$item(), 1e-5)
  set.seed(1)
  fitted <- fit_flowers(callbacks = luz_callback_mixup(auto_loss = TRUE), valid_data = flowers,
                        epochs = 20)
  last <- lapply(fitted$records$metrics, function(epochs) epochs[[20]]$loss)
  expect_lt(last$valid, last$train - 0.1)
})

test_that("a run can start from a saved model", {
  path <- tempfile()
  first <- fit_flowers()
  luz_save_model_weights(first, path)
  resumed <- fit_flowers(callbacks = luz_callback_resume_from_checkpoint(path), epochs = 1,
                         optimizer = function(params, lr) optim_sgd(params, 0))
  expect_identical(weights_of(resumed), weights_of(first))
})

test_that("inputs and outputs may be lists", {
  halves <- dataset(.length = function() 150, .getbatch = function(i) {
    list(list(left = flowers[[1]][i, 1:2], right = flowers[[1]][i, 3:4]), flowers[[2]][i])
  })
  module <- nn_module(inherit = classifier, forward = function(x) {
    list(scores = self$net(torch_cat(list(x$left, x$right), 2)), left = x$left)
  })
  fitted <- fit_flowers(module = module, data = halves(),
                        loss = function(output, target) nnf_cross_entropy(output$scores, target))
  expect_equal(weights_of(fitted), weights_of(fit_flowers()), tolerance = 1e-5)
  expect_values(predict(fitted, halves())$left, unname(flowers[[1]][, 1:2]))
})
