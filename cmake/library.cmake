# libhindtrace. The command and the tests link hindtrace_internal, which hides nothing.

file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c src/*/*/*.c)
# All but the first two run inside the recorded program, or inside QEMU.
list(FILTER library_sources EXCLUDE REGEX
  "/src/(cli|view|translate/runtime|emulate/(plugin|machine_plugin|init))/[^/]*$")
include(${CMAKE_CURRENT_LIST_DIR}/translator.cmake)

add_library(hindtrace_objects OBJECT ${library_sources})
target_link_libraries(hindtrace_objects PUBLIC
  hindtrace_settings hindtrace_sanitizers hindtrace_dependencies)

# In these loops, a vector load would wait for the narrower stores just before it.
set_source_files_properties(src/pt/flow_fast.c src/stacks/summary_ops.c PROPERTIES
  COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize")

add_library(hindtrace_internal STATIC)
target_link_libraries(hindtrace_internal PUBLIC hindtrace_objects)

# Both public libraries are made of one object. It holds only what the exported functions need, and
# all its other symbols are local, so that they cannot clash with a program's own.
set(hindtrace_map ${PROJECT_SOURCE_DIR}/cmake/hindtrace.map)
set(public_object ${PROJECT_BINARY_DIR}/hindtrace_public.o)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${hindtrace_map})
file(STRINGS ${hindtrace_map} map_lines REGEX "^\thind_")
string(REGEX MATCHALL "hind_[a-z0-9_]+" exported "${map_lines}")
list(TRANSFORM exported PREPEND -u OUTPUT_VARIABLE needed)
list(TRANSFORM exported PREPEND --keep-global-symbol= OUTPUT_VARIABLE kept)
add_custom_command(OUTPUT ${public_object}
  COMMAND ${CMAKE_LINKER} -r ${needed} $<TARGET_FILE:hindtrace_internal> -o ${public_object}
  COMMAND ${CMAKE_OBJCOPY} ${kept} ${public_object}
  DEPENDS hindtrace_internal ${hindtrace_map} VERBATIM)
# With make, two targets that share an output would each build it at the same time.
add_custom_target(hindtrace_public_object DEPENDS ${public_object})
# The object has to hold machine code.
set_target_properties(hindtrace_objects PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
if(CMAKE_C_FLAGS MATCHES "-flto")
  target_compile_options(hindtrace_objects PRIVATE -fno-lto)
endif()

add_library(hindtrace SHARED ${public_object})
target_link_libraries(hindtrace PRIVATE hindtrace_dependencies)
target_link_options(hindtrace PRIVATE
  LINKER:--version-script=${hindtrace_map} LINKER:--exclude-libs,ALL LINKER:--as-needed)
set_target_properties(hindtrace PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS ${hindtrace_map})

add_library(hindtrace_static STATIC ${public_object})
get_target_property(hindtrace_linked hindtrace_dependencies INTERFACE_LINK_LIBRARIES)
target_link_libraries(hindtrace_static PRIVATE ${hindtrace_linked})
set_target_properties(hindtrace_static PROPERTIES OUTPUT_NAME hindtrace EXPORT_NAME static)

foreach(library hindtrace hindtrace_static)
  add_dependencies(${library} hindtrace_public_object)
  set_target_properties(${library} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PUBLIC $<BUILD_INTERFACE:hindtrace_sanitizers>)
endforeach()
add_library(hindtrace::hindtrace ALIAS hindtrace)
add_library(hindtrace::static ALIAS hindtrace_static)
