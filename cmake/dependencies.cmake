# The system libraries that wick needs, gathered in the target wick_dependencies.

# Adds a library to an interface target, or stops with the command that installs it.
function(wick_require target library header debian_package homebrew_package)
  find_library(WICK_${library}_LIBRARY ${library})
  find_path(WICK_${library}_INCLUDE ${header})
  if(NOT WICK_${library}_LIBRARY OR NOT WICK_${library}_INCLUDE)
    message(FATAL_ERROR "lib${library} or its header ${header} is missing. Install it with\n"
                        "  sudo apt-get install ${debian_package}\n"
                        "or\n"
                        "  brew install ${homebrew_package}\n")
  endif()
  target_include_directories(${target} SYSTEM INTERFACE ${WICK_${library}_INCLUDE})
  target_link_libraries(${target} INTERFACE ${WICK_${library}_LIBRARY})
endfunction()

find_package(Threads REQUIRED)
add_library(wick_dependencies INTERFACE)
foreach(library ${wick_libraries})
  wick_require(wick_dependencies ${library} ${wick_library_${library}})
  get_filename_component(folder "${WICK_${library}_LIBRARY}" DIRECTORY)
  list(APPEND library_folders ${folder})
endforeach()
target_link_libraries(wick_dependencies INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})

# The same as flags, for the programs that link the installed static library. A linker does not look
# in Homebrew's folder by itself.
list(REMOVE_DUPLICATES library_folders)
list(REMOVE_ITEM library_folders ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
list(TRANSFORM library_folders PREPEND -L)
set(wick_static_dependencies ${wick_libraries} pthread m ${CMAKE_DL_LIBS})
list(TRANSFORM wick_static_dependencies PREPEND -l)
list(PREPEND wick_static_dependencies ${library_folders})
