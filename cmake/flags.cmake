# How every C file of the project is compiled.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")
if(CMAKE_C_FLAGS_DEBUG STREQUAL "-g")
  set(CMAKE_C_FLAGS_DEBUG "-Og -g") # unoptimised vector kernels are too slow even to test
endif()

add_compile_definitions(_GNU_SOURCE _DARWIN_C_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wvla -Wformat=2 -Wstrict-prototypes
  -Wmissing-prototypes -Wno-missing-field-initializers
  -fno-strict-aliasing # a storage's bytes are read as whatever dtype views them
  -ffp-contract=off # results must not depend on what the compiler chooses to fuse
  -fno-math-errno)
if(CMAKE_C_COMPILER_ID MATCHES "Clang")
  add_compile_options(-Wno-enum-float-conversion) # an enum is how C names a whole number
endif()
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # gcc clears a small struct with `rep stos`, whose start-up is a tenth of a small operation.
  add_compile_options(-mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign)
endif()
if(WICK_WERROR)
  add_compile_options(-Werror)
endif()
if(WICK_SANITIZE)
  add_compile_options(-fsanitize=${WICK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WICK_SANITIZE})
endif()
