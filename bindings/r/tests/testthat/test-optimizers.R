descend <- function(optimizer, x, steps) {
  for (i in seq_len(steps)) {
    optimizer$step(function() {
      optimizer$zero_grad()
      loss <- sum((x - 3)^2)
      loss$backward()
      loss
    })
  }
  x$item()
}

test_that("each optimizer descends, and resumes exactly from a file", {
  path <- tempfile()
  for (make in c(optim_sgd, optim_adam, optim_adamw, optim_rmsprop, optim_adagrad, optim_adadelta,
                 optim_adamax, optim_nadam, optim_radam, optim_lbfgs, optim_asgd, optim_rprop)) {
    x <- torch_zeros(1, requires_grad = TRUE)
    first <- make(list(x), lr = 0.01)
    expect_gt(descend(first, x, 3), 0)
    torch_save(first$state_dict(), path)
    y <- torch_tensor(x, requires_grad = TRUE)
    second <- make(list(y))
    second$load_state_dict(torch_load(path))
    expect_identical(descend(second, y, 3), descend(first, x, 3))
  }
})

test_that("groups have settings of their own, which can be changed", {
  x <- torch_zeros(1, requires_grad = TRUE)
  y <- torch_zeros(1, requires_grad = TRUE)
  sgd <- optim_sgd(list(list(params = list(x)), list(params = y, lr = 0.5)), lr = 0.1)
  sgd$param_groups[[1]]$lr <- 0.25
  (x + y)$backward()
  sgd$step()
  expect_equal(c(x$item(), y$item()), c(-0.25, -0.5))
  expect_error(sgd$param_groups[[1]]$rate <- 1, "rate", class = "wick_error")
  adam <- optim_adam(list(x))
  adam$param_groups[[1]]$betas <- c(0.5, 0.6)
  expect_equal(adam$param_groups[[1]]$betas, c(0.5, 0.6))
  rprop <- optim_rprop(list(list(params = x, step_sizes = c(0.1, 2))))
  rprop$param_groups[[1]]$etas <- c(0.25, 3)
  expect_equal(rprop$param_groups[[1]][c("etas", "step_sizes")],
               list(etas = c(0.25, 3), step_sizes = c(0.1, 2)))
  asgd <- optim_asgd(list(list(params = x), list(params = y, lambda = 0.5)), lambda = 0.25)
  expect_equal(vapply(asgd$param_groups, `[[`, 0, "lambda"), c(0.25, 0.5))
})

test_that("a parameter's state can be read and replaced", {
  x <- torch_zeros(1, requires_grad = TRUE)
  idle <- torch_zeros(1, requires_grad = TRUE)
  rprop <- optim_rprop(list(idle, x), lr = 0.5)
  descend(rprop, x, 1)
  expect_null(rprop$state$get(idle))
  rprop$state$set(x, replace(rprop$state$get(x), "step_size", list(torch_ones(1))))
  expect_equal(descend(rprop, x, 1), 1.7, tolerance = 1e-6)
  expect_error(rprop$state$get(torch_ones(1)), "not one of", class = "wick_value_error")
})

test_that("schedules set the rates", {
  rates <- function(make, ..., optimizer = optim_sgd) {
    schedule <- make(optimizer(torch_zeros(1, requires_grad = TRUE), lr = 1), ...)
    vapply(1:4, function(i) {
      on.exit(if (identical(make, lr_reduce_on_plateau)) schedule$step(1) else schedule$step())
      schedule$get_last_lr()
    }, 0)
  }
  expect_equal(rates(lr_step, 2, 0.5), c(1, 1, 0.5, 0.5))
  expect_equal(rates(lr_step, 2, 0.5, optimizer = optim_asgd), c(1, 1, 0.5, 0.5))
  own <- optimizer(initialize = function(params, lr) super$initialize(params, list(lr = lr)))
  expect_equal(rates(lr_step, 2, 0.5, optimizer = own), c(1, 1, 0.5, 0.5))
  expect_equal(rates(lr_multi_step, c(1, 3)), c(1, 0.1, 0.1, 0.01))
  expect_equal(rates(lr_exponential, 0.5), 0.5^(0:3))
  expect_equal(rates(lr_cosine_annealing, 3), c(1, 0.75, 0.25, 0))
  expect_equal(rates(lr_one_cycle, 1, epochs = 2, steps_per_epoch = 5)[c(1, 3)], c(0.04, 1))
  expect_equal(rates(lr_reduce_on_plateau, patience = 1), c(1, 1, 1, 0.1))
  expect_equal(rates(lr_lambda, function(epoch) 1 / (epoch + 1)), 1 / (1:4))
  expect_equal(rates(lr_multiplicative, function(epoch) 0.5), 0.5^(0:3))
})

test_that("a user's optimizer trains as the built-in one does", {
  own <- optimizer("own",
    initialize = function(params, lr) super$initialize(params, list(lr = lr)),
    step = function() {
      local_no_grad()
      for (group in self$param_groups) {
        for (param in group$params) {
          velocity <- 0.5 * (self$state$get(param)$velocity %||% 0) + param$grad
          self$state$set(param, list(velocity = velocity))
          param$sub_(group$lr * velocity)
        }
      }
    }
  )
  resume <- luz_callback_auto_resume(tempfile(), keep = TRUE)
  fit_flowers(optimizer = own, callbacks = resume, epochs = 1)
  expect_equal(weights_of(fit_flowers(optimizer = own, callbacks = resume)),
               weights_of(fit_flowers(optimizer = function(...) optim_sgd(..., momentum = 0.5))),
               tolerance = 1e-5)
})

test_that("a user's optimizer can step with the helper", {
  own <- optimizer(
    initialize = function(params) super$initialize(params, list(lr = 0.25)),
    step = function(closure = NULL) {
      private$step_helper(closure, function(group, param, ...) param$sub_(group$lr * param$grad))
    }
  )
  x <- torch_zeros(1, requires_grad = TRUE)
  expect_equal(descend(own(list(x, torch_zeros(1, requires_grad = TRUE))), x, 2), 2.25)
})

test_that("the trainer calls the step of a class that inherits from a built-in one", {
  steps <- 0
  counted <- optimizer(inherit = optim_rprop, step = function() {
    steps <<- steps + 1
    super$step()
  })
  expect_equal(weights_of(fit_flowers(optimizer = counted)),
               weights_of(fit_flowers(optimizer = optim_rprop)), tolerance = 1e-5)
  expect_gt(steps, 0)
})

test_that("ASGD and Rprop reach the values that PyTorch's do", {
  x <- torch_zeros(1, requires_grad = TRUE)
  asgd <- optim_asgd(x, lr = 0.1, lambda = 0.2, t0 = 2, weight_decay = 0.3)
  expect_equal(descend(asgd, x, 6), 1.9419122, tolerance = 1e-6)
  expect_values(asgd$state$get(x)$ax, 1.7877987)
  x <- torch_zeros(1, requires_grad = TRUE)
  expect_equal(descend(optim_rprop(x, lr = 0.9), x, 9), 3.3408000, tolerance = 1e-6)
  expect_identical(formals(optim_rprop)$etas, quote(c(0.5, 1.2)))
})

test_that("the scaler skips a step that overflows, and grows after good ones", {
  x <- torch_zeros(1, requires_grad = TRUE)
  sgd <- optim_sgd(x, lr = 1)
  scaler <- cuda_amp_grad_scaler(init_scale = 8, growth_interval = 2)
  scales <- vapply(c(1, Inf, 1, 1), function(slope) {
    sgd$zero_grad()
    scaler$scale(x * slope)$backward()
    scaler$step(sgd)
    scaler$update()
    scaler$get_scale()
  }, 0)
  expect_equal(scales, c(8, 4, 4, 8))
  expect_values(x, -3)
})

test_that("L-BFGS takes its line search by name", {
  params <- list(torch_zeros(1, requires_grad = TRUE))
  searches <- function(name) optim_lbfgs(params, line_search_fn = name)$param_groups[[1]]
  expect_true(searches("strong_wolfe")$strong_wolfe)
  expect_false(searches(NULL)$strong_wolfe)
  expect_error(searches("wolfe"), "one of: none strong_wolfe")
})
