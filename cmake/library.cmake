# libhindtrace. The command and the tests link hindtrace_internal, which hides nothing.

file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/[^/]*$")

add_library(hindtrace_objects OBJECT ${library_sources})
target_link_libraries(hindtrace_objects PUBLIC
  hindtrace_settings hindtrace_sanitizers hindtrace_dependencies)

add_library(hindtrace_internal STATIC)
target_link_libraries(hindtrace_internal PUBLIC hindtrace_objects)

add_library(hindtrace SHARED)
target_link_libraries(hindtrace PRIVATE hindtrace_objects)
target_include_directories(hindtrace PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(hindtrace PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/hindtrace.map LINKER:--exclude-libs,ALL)
set_target_properties(hindtrace PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/hindtrace.map)
