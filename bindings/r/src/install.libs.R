# The library looks for its worker in the folder that it was loaded from.
folder <- file.path(R_PACKAGE_DIR, paste0("libs", R_ARCH))
dir.create(folder, recursive = TRUE, showWarnings = FALSE)
files <- c(paste0("wick", SHLIB_EXT), "build/wick-worker", Sys.glob("symbols.rds"))
stopifnot(file.copy(files, folder, overwrite = TRUE))
