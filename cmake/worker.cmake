# The wick-worker program, and what the library needs to use it: its place, and the kernels' text.
file(GLOB kernel_files CONFIGURE_DEPENDS src/gpu/kernels/*)
set(embedded_kernels ${PROJECT_BINARY_DIR}/kernels_gen.c)
add_custom_command(
  OUTPUT ${embedded_kernels}
  COMMAND sh ${PROJECT_SOURCE_DIR}/make/embed.sh ${embedded_kernels} ${kernel_files}
  DEPENDS ${kernel_files} make/embed.sh
  VERBATIM)
target_sources(wick_core PRIVATE ${embedded_kernels})

# The tests link all but the list of drivers into a worker of their own.
file(GLOB worker_sources CONFIGURE_DEPENDS worker/*.c ${wick_worker_base_sources})
list(FILTER worker_sources EXCLUDE REGEX "/drivers\\.c$")
add_library(wick_worker_objects OBJECT ${worker_sources})
target_include_directories(wick_worker_objects PUBLIC include src worker)
target_link_libraries(wick_worker_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_executable(wick-worker worker/drivers.c)
target_link_libraries(wick-worker PRIVATE wick_worker_objects)
add_dependencies(wick wick-worker)
install(TARGETS wick-worker DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/wick)

set(worker_folder ${CMAKE_INSTALL_FULL_LIBEXECDIR}/wick)
file(RELATIVE_PATH libdir_to_worker ${CMAKE_INSTALL_FULL_LIBDIR} ${worker_folder})
set_property(SOURCE src/gpu/process.c PROPERTY COMPILE_DEFINITIONS
             WICK_WORKER_DIR="${worker_folder}" WICK_LIBDIR_TO_WORKER="${libdir_to_worker}")
