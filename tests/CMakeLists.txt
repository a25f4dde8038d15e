# Each folder here is one cmocka program: `test_ops 'sum*'` runs the tests of tests/ops that match.
add_library(cmocka_library INTERFACE)
wick_require(cmocka_library cmocka cmocka.h libcmocka-dev cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support INTERFACE TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC wick_internal cmocka_library)

file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
if(APPLE)
  list(REMOVE_ITEM suites dist gpu) # they need /proc, prctl and a GNU linker
endif()
foreach(suite ${suites})
  file(GLOB suite_sources CONFIGURE_DEPENDS ${suite}/*.c)
  add_executable(test_${suite} ${suite_sources})
  target_link_libraries(test_${suite} PRIVATE test_support)
  add_test(NAME ${suite} COMMAND test_${suite})
  include(${CMAKE_CURRENT_SOURCE_DIR}/${suite}/suite.cmake OPTIONAL)
endforeach()

add_subdirectory(torture/faults)
add_subdirectory(torture/parsers)
add_subdirectory(torture/calls)
