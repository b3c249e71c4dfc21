cmake_minimum_required(VERSION 3.18)
project(uses_hindtrace LANGUAGES C)

include(FetchContent)
FetchContent_Declare(hindtrace GIT_REPOSITORY ${URL} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(hindtrace)

add_executable(edge_counts ${hindtrace_SOURCE_DIR}/examples/edge_counts.c)
target_link_libraries(edge_counts PRIVATE hindtrace::hindtrace)
