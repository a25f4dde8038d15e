power <- autograd_function(
  forward = function(ctx, base, exponent = 3) {
    ctx$save_for_backward(base = base, exponent = exponent)
    base^exponent
  },
  backward = function(ctx, grad) {
    saved <- ctx$saved_variables
    list(base = grad * saved$exponent * saved$base^(saved$exponent - 1))
  }
)

test_that("gradients are taken to any order, and a second backward raises", {
  x <- torch_tensor(c(1, 2), requires_grad = TRUE)
  expect_true(is_undefined_tensor(x$grad))
  first <- autograd_grad(sum(x^3), x, create_graph = TRUE)[[1]]
  expect_values(autograd_grad(sum(first), x)[[1]], c(6, 12))
  loss <- sum(x * x)
  loss$backward()
  expect_values(x$grad, c(2, 4))
  expect_error(loss$backward(), class = "wick_state_error")
})

test_that("switches are put back, also after an error", {
  x <- torch_ones(2, 2, requires_grad = TRUE)
  expect_false(with_no_grad(x * 2)$requires_grad)
  expect_error(with_no_grad(stop("mine")), "mine")
  expect_false((function() {
    local_no_grad()
    x * 2
  })()$requires_grad)
  expect_true(autograd_is_enabled())
  expect_true(with_autocast(x$mm(x))$dtype == torch_bfloat16())
})

test_that("a custom function has its own gradient, and is freed with its graph", {
  x <- torch_tensor(c(1, 2), requires_grad = TRUE)
  sum(power(x) + power(exponent = 2, x))$backward()
  expect_values(x$grad, c(5, 16))
  before <- bytes_in_use()
  for (i in 1:20) power(torch_ones(1e4, requires_grad = TRUE))
  expect_lt(bytes_in_use() - before, 4e4)
  forgetful <- autograd_function(function(ctx, x) x * 2, function(ctx, grad) list(y = grad))
  expect_error(sum(forgetful(x))$backward(), "named among: x")
})

test_that("what a callback signals arrives as itself, and wick goes on", {
  x <- torch_ones(2, requires_grad = TRUE)
  hook <- x$register_hook(function(grad) stop(errorCondition("mine", class = "own")))
  expect_error(sum(x * 2)$backward(), class = "own")
  hook$remove()
  hook <- x$register_hook(function(grad) invokeRestart("leave", 7))
  expect_equal(withRestarts(sum(x * 2)$backward(), leave = identity), 7)
  hook$remove()
  x$register_hook(function(grad) {
    warning("seen")
    grad * 10
  })
  expect_warning(sum(x * 2)$backward(), "seen")
  expect_values(x$grad, c(20, 20))
})

test_that("a captured step replays, and equals the eager one through changes", {
  run <- function(wrap) {
    torch_manual_seed(1)
    model <- classifier(rate = 0.3)
    adam <- optim_adam(model$parameters)
    scale <- 1
    step <- wrap(function(x, y, power = 1) {
      adam$zero_grad()
      loss <- nnf_cross_entropy(model(x), y)^power * scale
      loss$backward()
      adam$step()
      list(loss = loss, rows = nrow(x))
    })
    batch <- lapply(flowers, torch_tensor)
    losses <- vapply(1:24, function(i) {
      if (i == 7) adam$param_groups[[1]]$lr <- 0.1
      if (i == 10) scale <<- 2
      if (i == 15) model$eval()
      sum(vapply(step(batch[[1]], batch[[2]], if (i < 20) 1 else 2), as.double, 0))
    }, 0)
    list(step = step, losses = losses)
  }
  captured <- run(capture)
  expect_identical(captured$losses, run(identity)$losses)
  expect_gte(capture_replays(captured$step), 12)
  expect_error(capture(function(x) x$item())(torch_ones(1)), class = "wick_error")
})

test_that("a backward with one argument gets the gradients of several outputs as a list", {
  both <- autograd_function(function(ctx, x) list(x * 2, x * 3),
                            function(ctx, grads) list(x = 2 * grads[[1]] + 3 * grads[[2]]))
  x <- torch_ones(1, requires_grad = TRUE)
  both(x)[[2]]$backward()
  expect_values(x$grad, 3)
})
