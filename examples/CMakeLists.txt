# Builds on its own against an installed hindtrace, or as a part of hindtrace's build.

cmake_minimum_required(VERSION 3.18)
project(hindtrace_examples LANGUAGES C)

if(NOT TARGET hindtrace::hindtrace)
  find_package(hindtrace REQUIRED)
endif()

foreach(example slowest_calls edge_counts spe_loads)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE hindtrace::hindtrace)
endforeach()
