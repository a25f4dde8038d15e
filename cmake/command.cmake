# The `wick` command. The Python extension has all of it but `main` too.
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
add_library(wick_command OBJECT ${command_sources})
target_include_directories(wick_command PUBLIC cli include)
target_link_libraries(wick_command PUBLIC wick_dependencies)
# Hundreds of calls that run a few times each are not worth optimising.
set_source_files_properties(cli/samples_gen.c PROPERTIES COMPILE_OPTIONS -O0)

add_executable(wick-cli cli/main.c)
target_link_libraries(wick-cli PRIVATE wick_command wick)
file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(
  wick-cli PROPERTIES OUTPUT_NAME wick
  INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${bindir_to_libdir}")
install(TARGETS wick-cli)
