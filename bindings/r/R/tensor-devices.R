# Devices, threads and memory.

#' A device: "cpu", "cuda", "opencl", "mps" or "auto". Its `index` counts from 0, as in "cuda:0".
torch_device <- function(type, index = NULL) {
  new_device(.Call(C_parse_device, if (is.null(index)) type else paste0(type, ":", index)))
}

new_device <- function(name) `class<-`(name, "torch_device")

#' Whether `x` is a device.
is_torch_device <- function(x) inherits(x, "torch_device")

`$.torch_device` <- function(x, name) {
  parts <- strsplit(unclass(x), ":", fixed = TRUE)[[1]]
  switch(name,
    type = parts[[1]],
    index = if (length(parts) > 1) as.integer(parts[[2]]),
    refuse("value", "a device has `type` and `index`, but no `", name, "`")
  )
}

print.torch_device <- function(x, ...) {
  cat("torch_device(\"", x, "\")\n", sep = "")
  invisible(x)
}

choose_device <- function(device) .Call(C_default_device, device)

#' Puts new tensors and layers on `device` until the calling function returns.
local_device <- function(device, ..., .env = parent.frame()) {
  defer(choose_device, choose_device(torch_device(device)), .env)
}

#' Does so for `code`.
with_device <- function(code, ..., device) {
  local_device(device)
  code
}

#' True, for scripts that ask before they start.
torch_is_installed <- function(recheck = FALSE) TRUE

#' How many devices there are of a type.
torch_device_count <- function(type) .Call(C_device_count, type)

#' A device's name, driver, self-test, worker process and memory.
torch_device_info <- function(device) .Call(C_device_info, device)

#' Waits for a device, and raises any error that its work met.
torch_synchronize <- function(device) invisible(.Call(C_synchronize, device))

#' Whether there is a Mac's GPU.
backends_mps_is_available <- function() torch_device_count("mps") > 0

#' Waits for it.
backends_mps_synchronize <- function() torch_synchronize("mps")

#' Whether there is a CUDA device.
cuda_is_available <- function() cuda_device_count() > 0

#' How many there are.
cuda_device_count <- function() torch_device_count("cuda")

#' The index that "cuda" stands for.
cuda_current_device <- function() 0L

#' Waits for a CUDA device.
cuda_synchronize <- function(device = "cuda") torch_synchronize(device)

#' Collects garbage, and returns the cached memory of the CUDA devices to their driver.
cuda_empty_cache <- function() {
  for (i in seq_len(cuda_device_count())) .Call(C_empty_cache, torch_device("cuda", i - 1))
}

#' How many threads compute.
torch_get_num_threads <- function() .Call(C_threads, NULL)

#' Changes that. Results do not depend on it.
torch_set_num_threads <- function(num_threads) invisible(.Call(C_threads, num_threads))

#' The bytes of host memory that wick has in use, has had at most, has cached, and may have.
torch_memory_usage <- function() .Call(C_memory_usage)

#' Makes it an error to use more than `bytes`. 0 stands for the machine's memory.
torch_set_memory_limit <- function(bytes) invisible(.Call(C_set_memory_limit, bytes))
