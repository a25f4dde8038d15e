# The C benchmarks, which compare wick with the system's OpenBLAS.
find_library(OPENBLAS_LIBRARY openblas)
find_path(OPENBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas)
if(NOT OPENBLAS_LIBRARY OR NOT OPENBLAS_INCLUDE_DIR)
  message(FATAL_ERROR "The benchmarks need OpenBLAS: `sudo apt-get install libopenblas-dev` or "
                      "`brew install openblas`")
endif()

add_executable(bench_matmul matmul.c machine.c)
target_include_directories(bench_matmul SYSTEM PRIVATE ${OPENBLAS_INCLUDE_DIR})
target_link_libraries(bench_matmul PRIVATE wick_internal ${OPENBLAS_LIBRARY})

add_executable(bench_peak peak.c machine.c)
target_link_libraries(bench_peak PRIVATE wick_internal)

add_executable(bench_gpu gpu.c)
target_link_libraries(bench_gpu PRIVATE wick_internal)
add_dependencies(bench_gpu wick-worker)
set_target_properties(bench_gpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}) # by the worker
