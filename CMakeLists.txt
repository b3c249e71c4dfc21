cmake_minimum_required(VERSION 3.18)
project(hindtrace VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Shows exactly what a program did, from the traces in perf.data files")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(HINDTRACE_TESTS "Build the tests" ${top_level})
option(HINDTRACE_INSTALL "Have rules to install and package" ${top_level})
option(HINDTRACE_WERROR "Treat warnings as errors" OFF)
set(HINDTRACE_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined")

if(top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_library(hindtrace_settings INTERFACE)
target_include_directories(hindtrace_settings INTERFACE include src)
target_compile_definitions(hindtrace_settings INTERFACE
  _GNU_SOURCE HIND_VERSION="${PROJECT_VERSION}")
# Without fp-contract=off, a fused multiply-add would round timestamps differently on Arm.
target_compile_options(hindtrace_settings INTERFACE
  -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2
  -Wno-format-nonliteral -ffp-contract=off
  -fno-semantic-interposition $<$<BOOL:${HINDTRACE_WERROR}>:-Werror>)

add_library(hindtrace_sanitizers INTERFACE)
if(HINDTRACE_SANITIZE)
  target_compile_options(hindtrace_sanitizers INTERFACE
    -fsanitize=${HINDTRACE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(hindtrace_sanitizers INTERFACE -fsanitize=${HINDTRACE_SANITIZE})
endif()

include(cmake/dependencies.cmake)
include(cmake/library.cmake)
include(cmake/page.cmake)

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c src/view/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
add_library(hindtrace_cli OBJECT ${command_sources})
target_link_libraries(hindtrace_cli PUBLIC hindtrace_internal)
# The fuzz targets link it beside cmocka, which has a print_message() of its own.
set_target_properties(hindtrace_cli PROPERTIES C_VISIBILITY_PRESET hidden)
add_executable(hindtrace_command src/cli/main.c)
set_target_properties(hindtrace_command PROPERTIES OUTPUT_NAME hindtrace)
target_link_libraries(hindtrace_command PRIVATE hindtrace_cli)
include(cmake/plugin.cmake)
include(cmake/python.cmake)
if(HINDTRACE_INSTALL)
  include(cmake/install.cmake)
endif()

include(cmake/libipt.cmake)
if(top_level)
  add_subdirectory(bench)
endif()
if(top_level OR HINDTRACE_TESTS)
  add_subdirectory(examples)
  # The benchmark needs it too.
  add_subdirectory(tests/tools/ptgen EXCLUDE_FROM_ALL)
endif()
if(HINDTRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
