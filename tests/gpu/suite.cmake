# Test programs find the worker beside themselves. The fake one wraps a real driver in faults.
file(CREATE_LINK ../wick-worker ${CMAKE_CURRENT_BINARY_DIR}/wick-worker SYMBOLIC)
add_executable(fake-worker ${CMAKE_CURRENT_LIST_DIR}/fake/drivers.c
                           ${CMAKE_CURRENT_LIST_DIR}/fake/linker.c)
target_link_libraries(fake-worker PRIVATE wick_worker_objects)
target_link_options(fake-worker PRIVATE LINKER:--wrap=import_functions)
add_dependencies(test_gpu wick-worker fake-worker wick-cli)

set(compiler_sources ${worker_sources})
list(FILTER compiler_sources INCLUDE REGEX "/(cache|driver|nvidia|nvrtc)\\.c$")
target_sources(test_gpu PRIVATE ${compiler_sources})
target_include_directories(test_gpu PRIVATE ${PROJECT_SOURCE_DIR}/worker)
find_library(OCLGRIND_LIBRARY oclgrind-rt-icd PATH_SUFFIXES oclgrind)
target_compile_definitions(test_gpu PRIVATE TEST_FOLDER="${CMAKE_CURRENT_BINARY_DIR}"
                                            OCLGRIND_LIBRARY="${OCLGRIND_LIBRARY}")
