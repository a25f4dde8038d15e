# Failing allocations and system calls, by defining the GNU C library's functions again.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

add_library(fault_injection OBJECT injection.c)
set_target_properties(fault_injection PROPERTIES C_VISIBILITY_PRESET default)
target_compile_options(fault_injection PRIVATE -fno-sanitize=all)
target_include_directories(fault_injection PUBLIC ${PROJECT_SOURCE_DIR}/include
                                                  ${PROJECT_SOURCE_DIR}/src)

# It starts thousands of times, and so does without the sanitizers and the vendors' drivers.
set(serving_sources ${worker_sources})
list(FILTER serving_sources EXCLUDE REGEX "/(cu|nccl|nv|opencl)[^/]*$")
add_executable(stamp-worker worker.c ${serving_sources})
target_include_directories(stamp-worker PRIVATE ${PROJECT_SOURCE_DIR}/worker)
target_compile_options(stamp-worker PRIVATE -fno-sanitize=all)
target_link_options(stamp-worker PRIVATE -fno-sanitize=all)
target_link_libraries(stamp-worker PRIVATE fault_injection ${CMAKE_DL_LIBS})

file(GLOB job_sources CONFIGURE_DEPENDS *_jobs.c)
add_executable(torture_faults main.c trial.c folder.c wrappers.c ${job_sources})
target_link_libraries(torture_faults PRIVATE fault_injection wick_internal)
foreach(function memory_allocate memory_allocate_zeroed memory_grow gpu_register
                 programs_fingerprint)
  target_link_options(torture_faults PRIVATE -Wl,--wrap=${function})
endforeach()
target_compile_definitions(
  torture_faults PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests"
  WORKER_PATH="$<TARGET_FILE:wick-worker>" STAMP_WORKER_PATH="$<TARGET_FILE:stamp-worker>")
add_dependencies(torture_faults stamp-worker wick-worker)

add_test(NAME faults COMMAND torture_faults --seed 1)
add_test(NAME faults_know_every_call COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-calls
                                             $<TARGET_FILE:wick> $<TARGET_FILE:wick-worker>)
