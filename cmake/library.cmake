# libwick, shared and static, from one set of objects.
file(GLOB sources CONFIGURE_DEPENDS src/*/*.c)
file(GLOB simd_sources CONFIGURE_DEPENDS src/cpu/simd/*.c)

function(wick_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE include src)
  target_link_libraries(${target} PRIVATE wick_dependencies)
  set(wick_objects ${wick_objects} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
endfunction()

wick_add_objects(wick_core ${sources})

# The files in src/cpu/simd are compiled once for each instruction set of src/cpu/isa.h.
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(avx2_flags -mavx2 -mfma -mf16c)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
if(simd_sources)
foreach(isa ${instruction_sets})
  wick_add_objects(wick_${isa} ${simd_sources})
  target_compile_definitions(wick_${isa} PRIVATE WICK_ISA=${isa})
  target_compile_options(wick_${isa} PRIVATE ${${isa}_flags})
endforeach()
endif()

add_library(wick SHARED ${wick_objects})
set_target_properties(wick PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(wick INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(wick PRIVATE wick_dependencies)
if(NOT APPLE)
  # The pool's threads and the fork handlers run its code for as long as the process lives.
  target_link_options(wick PRIVATE -Wl,-z,nodelete)
endif()

# The same objects with their internal names in reach, for tests and benchmarks.
add_library(wick_internal STATIC EXCLUDE_FROM_ALL ${wick_objects})
target_include_directories(wick_internal INTERFACE include src)
target_link_libraries(wick_internal INTERFACE wick_dependencies)
