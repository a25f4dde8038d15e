library(testthat)
library(wick)

test_check("wick")
