# Runs lintr over the R files that are not generated, and fails if it finds anything.
options(lintr.linter_file = normalizePath(".lintr"))
files <- system2("git", c("ls-files", shQuote(c("*.R", ":!*_gen.R"))), stdout = TRUE)
stopifnot(length(files) > 0)
found <- Filter(length, lapply(files, lintr::lint))
for (lints in found) print(lints)
quit(status = as.integer(length(found) > 0))
