cmake_minimum_required(VERSION 3.18)

file(STRINGS include/wick/base.h version_line REGEX "define WK_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(wick VERSION ${version} DESCRIPTION "Deep-learning training that never takes its host down"
        LANGUAGES C)

option(BUILD_TESTING "Build the tests, which need cmocka" ON)
option(WICK_BENCHMARKS "Build the benchmarks, which need OpenBLAS" OFF)
option(WICK_WERROR "Treat warnings as errors" ON)
set(WICK_SANITIZE "" CACHE STRING "Sanitizers for everything, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/flags.cmake)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)
include(cmake/install.cmake)
include(cmake/examples.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WICK_BENCHMARKS)
  add_subdirectory(bench)
endif()
