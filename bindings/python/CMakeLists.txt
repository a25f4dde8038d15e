# The extension wick._C, with the library linked into it. Outside a wheel it is built into the
# package's folder, so that `PYTHONPATH=bindings/python` is all that the tests need.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB extension_sources CONFIGURE_DEPENDS src/*.c)
Python_add_library(_C MODULE WITH_SOABI ${extension_sources})
target_compile_options(_C PRIVATE -Wno-format-nonliteral)
target_link_libraries(_C PRIVATE wick_command wick_static)
add_dependencies(_C wick-worker)
if(NOT APPLE)
  target_link_options(_C PRIVATE -Wl,-Bsymbolic)
endif()

if(SKBUILD)
  install(TARGETS _C wick-worker DESTINATION wick COMPONENT python)
else()
  set_target_properties(_C PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/wick)
  add_custom_target(worker_beside_extension
                    ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:wick-worker> wick
                    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_dependencies(_C worker_beside_extension)
endif()
