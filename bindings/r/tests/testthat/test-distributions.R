test_that("densities and quantiles agree with R's", {
  values <- c(-1, 0.5, 4)
  x <- torch_tensor(values)
  normal <- distr_normal(torch_tensor(1), 2)
  expect_values(normal$log_prob(x), dnorm(values, 1, 2, log = TRUE))
  expect_values(normal$cdf(x), pnorm(values, 1, 2))
  expect_values(normal$icdf(torch_tensor(0.9)), qnorm(0.9, 1, 2))
  expect_values(normal$entropy(), log(2 * sqrt(2 * pi * exp(1))))
  for (coin in list(distr_bernoulli(0.2), distr_bernoulli(logits = qlogis(0.2)))) {
    expect_values(coin$log_prob(torch_tensor(c(0, 1))), dbinom(0:1, 1, 0.2, log = TRUE))
    expect_values(coin$stddev, 0.4)
  }
  die <- distr_categorical(torch_tensor(rbind(c(1, 3, 0), c(2, 1, 1))))
  expect_values(die$log_prob(torch_tensor(2:3)), log(c(0.75, 0.25)))
  expect_values(die$perplexity(), c(4 / 3^0.75, sqrt(8)), 1e-5)
  mixture <- distr_mixture_same_family(distr_categorical(c(1, 3)), distr_normal(c(0, 4), c(1, 2)))
  expect_values(mixture$log_prob(x), log(dnorm(values) / 4 + dnorm(values, 4, 2) * 3 / 4))
  expect_values(torch_stack(list(mixture$mean, mixture$variance)), c(3, 6.25))
})

test_that("draws have the shape and the mean of their distribution", {
  torch_manual_seed(1)
  weights <- distr_categorical(logits = torch_tensor(log(rbind(c(1, 3), c(1, 1), c(9, 1)))))
  cases <- list(
    list(distr_normal(c(1, 5, 3), 0.5), c(1, 5, 3)),
    list(distr_bernoulli(c(0.3, 0.9, 0.5)), c(0.3, 0.9, 0.5)),
    list(weights, c(1.75, 1.5, 1.1)),
    list(distr_mixture_same_family(weights, distr_normal(cbind(1:3 + 0, 5), 0.1)), c(4, 3.5, 3.2))
  )
  for (case in cases) {
    drawn <- case[[1]]$sample(c(100, 50))
    expect_identical(dim(drawn), c(100L, 50L, 3L))
    expect_values(drawn$float()$mean(1:2), case[[2]], 0.02)
  }
  scale <- torch_tensor(2, requires_grad = TRUE)
  drawn <- distr_normal(0, scale)$rsample()
  expect_values(autograd_grad(drawn, scale)[[1]], drawn$item() / 2)
})

test_that("impossible parameters and values are refused", {
  expect_error(distr_normal(0, -1), "above 0", class = "wick_value_error")
  expect_error(distr_bernoulli(1.5), "from 0 to 1")
  expect_error(distr_categorical(c(-1, -1)), "not negative")
  expect_error(distr_categorical(c(1, 1))$log_prob(0), "from 1")
  expect_error(distr_bernoulli(0.5)$rsample(), class = "wick_unsupported_error")
})
