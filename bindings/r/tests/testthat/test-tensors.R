test_that("arrays keep their elements' places", {
  values <- array(seq(0.5, 12, 0.5), c(2, 3, 4))
  x <- torch_tensor(values)
  expect_identical(dim(x), 2:4)
  expect_identical(as_array(x), values)
  expect_true(x$is_contiguous())
  expect_equal(x[2, 1, 3]$item(), values[2, 1, 3])
  expect_values(x$permute(c(3, 1, 2)), aperm(values, c(3, 1, 2)))
  expect_values(torch_tensor(matrix(1:6, 2))$flatten(), c(1L, 3L, 5L, 2L, 4L, 6L))
  expect_identical(as_array(torch_tensor(matrix(0, 0, 3))), matrix(0, 0, 3))
})

test_that("each type of vector has its dtype", {
  expect_true(torch_tensor(c(a = 1, b = 2))$dtype == torch_float())
  expect_identical(as_array(torch_tensor(factor(c("b", "a", "b")))), c(2L, 1L, 2L))
  expect_identical(as_array(torch_tensor(c(TRUE, FALSE))), c(TRUE, FALSE))
  expect_identical(as_array(torch_tensor(as.raw(200))), 200L)
  expect_identical(as_array(torch_tensor(pi, torch_double())), pi)
  expect_identical(as_array(torch_tensor(-2^31, torch_long())), -2^31)
  expect_values(torch_tensor(data.frame(a = 1:2, b = c(0.5, 1))), cbind(1:2, c(0.5, 1)))
  expect_error(torch_tensor(iris), "Species", class = "wick_type_error")
  expect_error(torch_tensor("a"), "character", class = "wick_type_error")
  expect_error(torch_tensor(300, torch_uint8()), "out of range", class = "wick_value_error")
  expect_warning(as_array(torch_tensor(2^60, torch_long())), class = "wick_warning")
})

test_that("NA never becomes a number", {
  for (values in list(c(1L, NA), c(TRUE, NA), factor(c("a", NA)))) {
    expect_error(torch_tensor(values), "element 2 is NA", class = "wick_value_error")
    expect_values(torch_tensor(values, torch_float())$isnan(), c(FALSE, TRUE))
  }
  expect_error(torch_ones(2) + NA_integer_, "NA")
  expect_error(torch_ones(2)$sum(dim = NA_real_), "NA")
  expect_error(torch_ones(2)[c(1, NA)], "NA")
  expect_error(torch_ones(2)$sum(1, keepdim = NA), "NA")
})

test_that("dimensions, indices and labels count from 1", {
  values <- rbind(c(1, 5, 2), c(7, 0, 3))
  x <- torch_tensor(values)
  expect_values(x$sum(dim = 1), colSums(values))
  expect_values(torch_sum(self = x, -1), rowSums(values))
  expect_values(x$argmax(dim = 2), c(2L, 1L))
  expect_values(torch_max(x, 2)[[2]], c(2L, 1L))
  expect_values(x$sort(2)$indices, t(apply(values, 1, order)))
  expect_values(x$index_select(2, c(3, 1)), values[, c(3, 1)])
  expect_values(x$gather(2, torch_tensor(matrix(c(2L, 3L)))), matrix(c(5, 3)))
  expect_values(x$narrow(2, 2, 2), values[, 2:3])
  expect_values((x > 4)$nonzero(), rbind(1:2, 2:1))
  expect_values(torch_where(x > 4)[[2]], 2:1)
  expect_values(x$index_put(list(torch_tensor(2L), torch_tensor(-1L)), 9), replace(values, 6, 9))
  expect_values(nnf_one_hot(torch_tensor(c(1L, 3L))), rbind(c(1L, 0L, 0L), c(0L, 0L, 1L)))
  expect_values(torch_bincount(torch_tensor(c(1L, 3L, 3L))), tabulate(c(1, 3, 3)))
  losses <- log(rowSums(exp(values))) - c(2, 7)
  expect_values(nnf_cross_entropy(x, torch_tensor(c(3L, 1L))), mean(losses))
  expect_values(nnf_cross_entropy(x, torch_tensor(c(3L, -100L))), losses[[1]])
  expect_values(nnf_cross_entropy(x, torch_tensor(c(3L, 1L)), ignore_index = 1), losses[[1]])
})

test_that("so do messages, and a 0 gets one that says so", {
  x <- torch_ones(2, 3)
  zero <- torch_tensor(c(0L, 1L))
  expect_error(x$sum(0), "count from 1", class = "wick_index_error")
  expect_error(x$size(0), "count from 1")
  expect_error(x[0, ], "count from 1")
  expect_error(x[, 0:1], "count from 1")
  expect_error(x[zero], "index 0 .*count from 1")
  expect_error(x$take(zero), "index 0 .*count from 1")
  expect_error(nnf_embedding(zero, x), "index 0 .*count from 1")
  expect_error(nnf_cross_entropy(x, zero), "label 0 .*from 1 to 3")
  expect_error(nnf_cross_entropy(x, zero + 3L), "label 4 .*from 1 to 3")
  expect_error(nnf_one_hot(zero), "label 0 .*from 1")
  expect_error(x$sum(3), "dimension 3 is out of range; use one from -2 to 2")
  expect_error(x[1, 4], "index 4 is out of bounds for dimension 2")
  expect_error(x + torch_ones(2, 4), "at dimension 2", class = "wick_shape_error")
})

test_that("brackets select and assign as R's do", {
  values <- array(as.double(1:60), c(3, 4, 5))
  selections <- alist(
    x[2, , ], x[, 2:3, ], x[3:1, 2, 4:5], x[c(1, 3), , c(5, 2)], x[2, , c(5, 2)], x[c(3, 1), 2, ],
    x[c(TRUE, FALSE, TRUE), c(4, 1), 2], x[, , 5], x[c(1, 2), c(2, 3), c(3, 5)]
  )
  for (selection in selections) {
    x <- values
    expected <- eval(selection)
    eval(call("<-", selection, -expected))
    assigned <- x
    x <- torch_tensor(values)
    expect_values(eval(selection), expected)
    eval(call("<-", selection, -expected))
    expect_values(x, assigned)
  }
  x <- torch_tensor(values)
  expect_values(x[2, , c(1, 3), drop = FALSE], values[2, , c(1, 3), drop = FALSE])
  expect_values(x[.., -1], values[, , 5])
  expect_values(x[.., c(2, 1)], values[, , 2:1])
  expect_values(x[1, 2:N, 1:5:2], values[1, 2:4, c(1, 3, 5)])
  expect_values(x[1, 1:-2, slc(4, Inf)], values[1, 1:3, 4:5])
  expect_identical(dim(x[, newaxis, 1, NULL]), c(3L, 1L, 1L, 5L))
  expect_values(x[x > 58], c(59, 60))
  x[x > 2] <- 0
  expect_values(sum(x), 3)
})

test_that("operators and generics agree with R's", {
  values <- c(0.5, 2, -3)
  x <- torch_tensor(values)
  for (operator in c(`+`, `-`, `*`, `/`, `%%`, `%/%`, `==`, `!=`, `<`, `<=`, `>`, `>=`, `&`, `|`)) {
    expect_values(operator(x, 2), operator(values, 2))
    expect_values(operator(2, x), operator(2, values))
    expect_values(operator(x, 3:1), operator(values, 3:1))
  }
  for (f in c(`-`, `!`, abs, exp, ceiling, tanh, cumsum, cummax, sum, max, range, mean, is.na)) {
    expect_values(f(x), f(values))
  }
  expect_values(log(2^x, base = 2), values)
  expect_values(sum(torch_tensor(c(1, NA)), na.rm = TRUE), 1)
  expect_values(torch_cat(list(head(x, 1), tail(x, -2))), values[-2])
  expect_values(torch_tensordot(x, x, list(1, 1)), sum(values^2))
  expect_true(all.equal(x, x + 0))
  expect_match(all.equal(x, x + 1), "difference")
  expect_output(print(x), "torch_tensor\\(\\[ 0.5000,  2.0000, -3.0000\\]\\)")
})

test_that("functions take the forms that R's torch has", {
  expect_identical(dim(torch_zeros(2, 3)), dim(torch_zeros(c(2, 3))))
  expect_identical(dim(torch_zeros(6)$view(-1, 2)), 3:2)
  expect_true(torch_randn(2, requires_grad = TRUE, layout = NULL)$requires_grad)
  expect_values(torch_arange(1, 5), as.double(1:5))
  expect_values(torch_arange(0, 0.3, 0.1), seq(0, 0.3, 0.1))
  expect_identical(as_array(torch_arange(5L, 2L, -2L)), c(5L, 3L))
  x <- torch_tensor(c(-1, 1))
  nnf_relu(x, inplace = TRUE)
  expect_values(x$add_(1), c(1, 2))
  expect_values(x$where(x > 1, 0), c(0, 2))
  expect_error(x$sum(axis = 1), "no argument `axis`", class = "wick_type_error")
  expect_error(torch_abs("a"), "must be a tensor, not a character vector")
  expect_error(nnf_gelu(x, "erf"), "none tanh")
  expect_error(x$nothing, "no `nothing`")
})

test_that("a seed repeats its numbers", {
  draw <- function() {
    torch_manual_seed(3)
    generator <- torch_generator()
    generator$set_current_seed(4)
    as_array(torch_cat(list(torch_rand(2), torch_rand(2, generator = generator))))
  }
  expect_identical(draw(), draw())
  expect_length(unique(draw()), 4)
})

test_that("the random state can be put back, and a local seed leaves it alone", {
  torch_manual_seed(2^60)
  torch_rand(3)
  state <- torch_get_rng_state()
  expected <- as_array(torch_rand(2))
  torch_set_rng_state(state)
  seeded <- as_array(with_torch_manual_seed(torch_rand(2), seed = 5))
  expect_values(torch_rand(2), expected)
  torch_manual_seed(5)
  expect_values(torch_rand(2), seeded)
  expect_error(torch_set_rng_state(torch_ones(2)), "torch_get_rng_state")
})

test_that("generics take a dimension, and torch_index pairs positions", {
  values <- rbind(c(1, 5, 2), c(7, 4, 3))
  x <- torch_tensor(values)
  expect_values(sum(x, dim = 1), colSums(values))
  expect_values(prod(x, dim = 2, keepdim = TRUE), rbind(10, 84))
  expect_values(cumsum(x), apply(values, 2, cumsum))
  places <- cbind(c(2L, 1L), c(1L, 3L))
  indices <- list(torch_tensor(places[, 1]), torch_tensor(places[, 2]))
  expect_values(torch_index(x, indices), values[places])
  torch_index_put_(x, indices, torch_tensor(c(8, 9)))
  expect_values(x, replace(values, places, c(8, 9)))
})

test_that("dtypes have names and limits", {
  expect_true(torch_zeros(1, dtype = "long")$to(dtype = "half")$dtype == torch_float16())
  expect_error(torch_zeros(1, dtype = "real"), "not a dtype")
  expect_identical(
    torch_finfo(torch_double()),
    with(.Machine, list(bits = 64, max = double.xmax, min = -double.xmax, eps = double.eps,
                        tiny = double.xmin))
  )
  expect_identical(torch_finfo(torch_half())$max, 65504)
  expect_identical(torch_iinfo(torch_int8()), list(bits = 8, max = 127, min = -128))
  expect_identical(torch_iinfo(torch_long())$max, 2^63 - 1024)
})

test_that("new tensors and layers go to the chosen device", {
  skip_if_not(backends_mps_is_available(), "there is no mps device, nor WICK_MPS")
  host <- torch_ones(2)
  made <- with_device(device = "mps", list(
    torch_zeros(2), torch_tensor(1), nn_linear(1, 1)$weight, torch_zeros_like(host), host[c(1, 2)],
    torch_ones(1, device = "cpu")
  ))
  expect_identical(vapply(c(made, torch_ones(1)), function(x) x$device$type, ""),
                   rep(c("mps", "cpu"), 3:4))
})

test_that("arguments have the names and the order that torch gives them", {
  made <- torch_zeros_like(torch_ones(2), torch_double(), torch_strided(), "cpu", TRUE)
  expect_true(made$dtype == torch_double() && made$requires_grad)
  expect_error(torch_zeros_like(made, torch_double(), "cpu"), "`layout`")
  expect_identical(torch_tril_indices(2, 2, 0, torch_long(), "cpu")$device$type, "cpu")
  expect_true(torch_randint(1, 3, 2, NULL, torch_int())$dtype == torch_int())
  expect_true(torch_randperm(3, torch_int())$dtype == torch_int())
  expect_values(torch_einsum("i,i", tensors = list(made + 1, made + 3)), 6)
  expect_values(linalg_vector_norm(A = made + 2, ord = 1), 4)
  expect_identical(dim(nnf_one_hot(tensor = torch_tensor(1:2), num_classes = 3)), 2:3)
  expect_values(torch_zeros(1)$random_(from = 7, to = 8), 7)
})
