squares <- dataset("squares",
  initialize = function(count) self$count <- count,
  .length = function() self$count,
  .getitem = function(i) list(x = c(i, i^2), y = i, name = letters[[i]])
)

test_that("a loader stacks samples part by part", {
  loader <- dataloader(squares(5), batch_size = 2)
  expect_length(loader, 3)
  expect_length(dataloader(squares(5), batch_size = 2, drop_last = TRUE), 2)
  batch <- dataloader_next(dataloader_make_iter(loader))
  expect_values(batch$x, rbind(c(1, 1), c(2, 4)))
  expect_values(batch$y, 1:2)
  expect_identical(batch$name, c("a", "b"))
  expect_error(squares(5)[0], "count from 1")
})

test_that("a loop sees each row once, and may be left", {
  data <- dataset_subset(tensor_dataset(torch_arange(1L, 30L)), 11:30)
  seen <- integer()
  torch_manual_seed(1)
  loop(for (batch in dataloader(data, 3, shuffle = TRUE)) seen <- c(seen, as.integer(batch[[1]])))
  expect_identical(sort(seen), 11:30)
  expect_true(is.unsorted(seen))
  loop(for (batch in dataloader(data)) if (batch[[1]]$item() == 13) break)
  expect_values(batch[[1]], 13L)
  expect_error(tensor_dataset(torch_ones(2), torch_ones(3)), "equally many rows")
})

test_that("the pipe passes its value first, or as the dot", {
  expect_equal(4 %>% sqrt() %>% base::rep(2), c(2, 2))
  expect_equal(2 %>% rep(4, .) %>% sum, 8)
  expect_equal(2 %>% c(. + 1), c(2, 3))
  expect_equal(2 %>% (function(x) x + 1) %>% (identity) %>% list(a = .) %>% .$a, 3)
})

test_that("a stream is read until it ends, by a loader and by the trainer", {
  stream <- iterable_dataset(.iter = function() {
    i <- 0
    function() if ((i <<- i + 1) <= 150) list(unname(flowers[[1]][i, ]), flowers[[2]][i])
  })
  sizes <- NULL
  for (drops in c(FALSE, TRUE)) {
    loader <- dataloader(stream(), 64, drop_last = drops)
    loop(for (batch in loader) sizes <- c(sizes, nrow(batch[[1]])))
  }
  expect_equal(sizes, c(64, 64, 22, 64, 64))
  expect_identical(weights_of(fit_flowers(data = stream())),
                   weights_of(fit_flowers(data = as_dataloader(flowers))))
})

test_that("samplers choose the rows and the batches", {
  counting <- sampler(
    initialize = function(items) self$items <- items,
    .length = function() length(self$items),
    .iter = function() {
      i <- 0
      function() self$items[i <<- i + 1][[1]]
    }
  )
  labels_of <- function(loader) lapply(enumerate(loader), function(batch) as_array(batch$y))
  expect_equal(labels_of(dataloader(squares(5), 2, sampler = counting(list(5, 1, 4)))),
               list(c(5, 1), 4))
  expect_equal(labels_of(dataloader(squares(5), batch_sampler = counting(list(1:3, 5L)))),
               list(1:3, 5L))
  batches <- enumerate(dataloader(squares(2)))
  expect_identical(batches[[2]]$name, "b")
  expect_error(batches[[1]]$name, "forward only")
  expect_values(tensor_dataset(matrix(1:6, 3))[[2]][[1]], c(2L, 5L))
})
