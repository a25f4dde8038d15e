# torture_parsers mutates its seeds blindly, in any build. fuzz_parsers is the same under libFuzzer.
if(APPLE) # its linker has no --wrap
  return()
endif()
set(wraps -Wl,--wrap=process_start,--wrap=channel_ask,--wrap=programs_fingerprint,--wrap=fsync)

add_library(parser_targets STATIC files.c guided.c loaded.c main.c names.c trainer.c worker.c
                                  ${PROJECT_SOURCE_DIR}/worker/cache.c)
target_include_directories(parser_targets PRIVATE ${PROJECT_SOURCE_DIR}/worker)
target_link_libraries(parser_targets PUBLIC test_support)
add_executable(torture_parsers mutate.c)
target_link_libraries(torture_parsers PRIVATE parser_targets ${wraps})
add_test(NAME parsers COMMAND torture_parsers --seed 1)

# clang compiles only the files whose branches should guide the search. The linker takes the rest of
# the library from this build, whose sanitizers call the same functions as clang's.
file(GLOB guiding CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src/io/*.c)
list(APPEND guiding src/tensor/device.c src/tensor/value_walk.c src/ops/einsum.c src/ops/contraction.c
     src/optim/state.c src/optim/schedule.c src/gpu/channel.c src/gpu/session.c worker/cache.c)
foreach(name auroc folder history learner monitors snapshot tally)
  list(APPEND guiding src/train/${name}.c)
endforeach()
set(clang_flags -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
                -fno-sanitize-coverage=stack-depth)
foreach(source ${guiding})
  string(MAKE_C_IDENTIFIER ${source} object)
  add_custom_command(
    OUTPUT ${object}.o
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} clang ${clang_flags} -fno-strict-aliasing -D_GNU_SOURCE
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
            -c ${PROJECT_SOURCE_DIR}/${source} -o ${object}.o
    DEPENDS wick_internal ${PROJECT_SOURCE_DIR}/${source}
    VERBATIM)
  list(APPEND guiding_objects ${object}.o)
endforeach()
execute_process(COMMAND clang --print-runtime-dir OUTPUT_VARIABLE clang_runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
add_custom_command(
  OUTPUT fuzz_parsers
  COMMAND clang -fsanitize=address,undefined ${wraps} -o fuzz_parsers ${guiding_objects}
          $<TARGET_FILE:parser_targets> $<TARGET_FILE:test_support> $<TARGET_FILE:wick_internal>
          -L${clang_runtime} -lclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR} -lstdc++
          -lcmocka -lminizip -lz -lcjson
  DEPENDS ${guiding_objects} parser_targets test_support
  VERBATIM)
add_custom_target(fuzzer DEPENDS fuzz_parsers)
