# A user's project, which tools/check-install builds against an installed wick.
cmake_minimum_required(VERSION 3.18)
project(user LANGUAGES C)
find_package(wick 0.1 REQUIRED)

add_executable(shared user.c)
target_link_libraries(shared PRIVATE wick::wick)
add_executable(static user.c)
target_link_libraries(static PRIVATE wick::static)
