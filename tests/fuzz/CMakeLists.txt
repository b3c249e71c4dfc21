# The fuzz targets. They run the command in their own process, so its main() gets another name.

file(GLOB target_sources CONFIGURE_DEPENDS *.c)
list(FILTER target_sources EXCLUDE REGEX "/(libfuzzer|round_test)\\.c$")
set(main ${PROJECT_SOURCE_DIR}/src/cli/main.c)
set_source_files_properties(${main} PROPERTIES
  COMPILE_OPTIONS "-Dmain=hindtrace_main;-Wno-missing-prototypes")

add_library(fuzz_targets STATIC ${target_sources} ${main} $<TARGET_OBJECTS:hindtrace_cli>)
target_link_libraries(fuzz_targets PUBLIC test_support)

if(HINDTRACE_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzzer libfuzzer.c)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
