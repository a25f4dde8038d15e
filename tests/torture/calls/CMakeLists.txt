# Random calls of the whole C API. It needs Python to write them, and a linker that has --wrap.
find_program(WICK_GENERATOR_PYTHON python3)
if(NOT WICK_GENERATOR_PYTHON OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(STATUS "The random calls are left out: they need python3 and Linux")
  return()
endif()

set(root ${PROJECT_SOURCE_DIR})
set(generated ${CMAKE_CURRENT_BINARY_DIR}/functions_gen.c)
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB declarations CONFIGURE_DEPENDS ${root}/include/wick/*.h ${root}/src/*/*.ops
     ${root}/tools/generator/*.py ${root}/cli/samples.txt samples.txt generate.py)
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${root}/tools ${WICK_GENERATOR_PYTHON}
          ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${generated}
  DEPENDS ${declarations} ${sources}
  COMMENT "Writing the random calls"
  VERBATIM)
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")

add_executable(torture_calls ${sources} ${generated})
target_include_directories(torture_calls PRIVATE .)
target_compile_definitions(torture_calls PRIVATE SAMPLE_NPZ="${root}/tests/io/samples/arrays.npz")
if(WICK_SANITIZE MATCHES "thread")
  target_compile_definitions(torture_calls PRIVATE HAS_TSAN)
elseif(WICK_SANITIZE MATCHES "address")
  target_compile_definitions(torture_calls PRIVATE HAS_ASAN)
endif()
target_link_libraries(torture_calls PRIVATE wick_internal)
foreach(seam call_attach memory_allocate memory_free platform_coarse_nanoseconds pool_run storage_new)
  target_link_options(torture_calls PRIVATE -Wl,--wrap=${seam})
endforeach()
add_test(NAME torture_calls COMMAND torture_calls --seed 1)
