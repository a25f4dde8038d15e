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

# The lists wick_* are shared with the build that has no CMake.
file(STRINGS make/settings.mk settings REGEX "^wick_")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS make/settings.mk)
foreach(setting ${settings})
  string(REGEX REPLACE "( \\+?=)? " ";" name_and_words "${setting}")
  list(APPEND ${name_and_words})
endforeach()

add_compile_definitions(${wick_definitions})
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wvla -Wformat=2 -Wstrict-prototypes
  -Wmissing-prototypes -Wno-missing-field-initializers ${wick_flags})
if(CMAKE_C_COMPILER_ID MATCHES "Clang")
  add_compile_options(-Wno-enum-float-conversion) # an enum is how C names a whole number
endif()
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_compile_options(${wick_gcc_x86_flags})
endif()
if(WICK_WERROR)
  add_compile_options(-Werror)
endif()
if(WICK_SANITIZE)
  add_compile_options(-fsanitize=${WICK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WICK_SANITIZE})
endif()
