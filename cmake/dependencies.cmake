# The system libraries that wick needs, gathered in the target wick_dependencies.
find_package(Threads REQUIRED)
add_library(wick_dependencies INTERFACE)
target_link_libraries(wick_dependencies INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})
