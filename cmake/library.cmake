# libwick, shared and static, from one set of objects.
file(GLOB sources CONFIGURE_DEPENDS src/*/*.c)
file(GLOB simd_sources CONFIGURE_DEPENDS src/cpu/simd/*.c)

function(wick_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE include src)
  target_link_libraries(${target} PRIVATE wick_dependencies)
  # A precompiled header counts among the objects, but cannot be linked.
  set(wick_objects ${wick_objects} "$<FILTER:$<TARGET_OBJECTS:${target}>,EXCLUDE,gch$>" PARENT_SCOPE)
  set(wick_object_targets ${wick_object_targets} ${target} PARENT_SCOPE)
endfunction()

wick_add_objects(wick_core ${sources})
set_source_files_properties(${wick_wrapping_sources} PROPERTIES COMPILE_OPTIONS "${wick_wrapping_flags}")

set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets ${wick_x86_instruction_sets})
endif()
foreach(isa ${instruction_sets})
  wick_add_objects(wick_${isa} ${simd_sources})
  target_compile_definitions(wick_${isa} PRIVATE WICK_ISA=${isa})
  target_compile_options(wick_${isa} PRIVATE ${wick_${isa}_flags})
  # gcc takes longer over this header than over most of the files. A compiler cache would not keep
  # what was built with it precompiled, and makes that needless.
  if(wick_${isa}_flags AND CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT CMAKE_C_COMPILER_LAUNCHER)
    target_precompile_headers(wick_${isa} PRIVATE <immintrin.h>)
  endif()
endforeach()
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(${wick_tile_sources} PROPERTIES COMPILE_OPTIONS "${wick_gcc_tile_flags}")
endif()

add_library(wick SHARED ${wick_objects})
set_target_properties(wick PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(wick INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(wick PRIVATE wick_dependencies)
if(NOT APPLE)
  # The pool's threads and the fork handlers run its code for as long as the process lives.
  target_link_options(wick PRIVATE -Wl,-z,nodelete)
endif()

# An archive of the objects would expose names such as `add` to the user's linker. So they are first
# linked into one, whose hidden names are made local: Apple's linker does that by itself.
set(merged_object ${PROJECT_BINARY_DIR}/wick.o)
if(NOT APPLE)
  set(localize COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged_object})
endif()
add_custom_command(
  OUTPUT ${merged_object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${merged_object} ${wick_objects} ${localize}
  DEPENDS ${wick_objects} ${wick_object_targets}
  COMMENT "Merging the objects of the static library"
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(wick_static STATIC ${merged_object})
set_target_properties(wick_static PROPERTIES OUTPUT_NAME wick EXPORT_NAME static LINKER_LANGUAGE C)
target_include_directories(wick_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(wick_static INTERFACE $<BUILD_INTERFACE:wick_dependencies>
                                            "$<INSTALL_INTERFACE:${wick_static_dependencies}>")

# The same objects with their internal names in reach, for tests and benchmarks.
add_library(wick_internal STATIC EXCLUDE_FROM_ALL ${wick_objects})
target_include_directories(wick_internal INTERFACE include src)
target_link_libraries(wick_internal INTERFACE wick_dependencies)
