# ptgen is the ground truth, so it takes only its warnings from the product: no include path, no
# library and no sanitizer.

function(add_independent target)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE
    $<TARGET_PROPERTY:hindtrace_settings,INTERFACE_COMPILE_OPTIONS>)
  get_target_property(sources ${target} SOURCES)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  if(sources MATCHES "/" OR libraries MATCHES "hindtrace")
    message(FATAL_ERROR "${target} must be built from its own folder alone")
  endif()
endfunction()

file(GLOB own_files CONFIGURE_DEPENDS *.c *.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${own_files})
foreach(path IN LISTS own_files)
  file(STRINGS ${path} foreign REGEX "^ *# *include *(\".*/|<.*(\\.\\.|hindtrace)|</)")
  if(foreign)
    message(FATAL_ERROR "${path} must not reach outside its folder: ${foreign}")
  endif()
endforeach()

add_executable(ptsum ptsum.c)
add_independent(ptsum)

if(zydis_FOUND)
  add_library(ptgen_plugin MODULE plugin.c loaded_files.c)
  set_target_properties(ptgen_plugin PROPERTIES PREFIX "" OUTPUT_NAME ptgen-plugin)
  target_link_libraries(ptgen_plugin PRIVATE Zydis::Zydis Threads::Threads)
  add_independent(ptgen_plugin)

  add_executable(ptgen
    blocks.c buffer.c main.c options.c packets.c perf_file.c records.c replay.c scheduler.c)
  add_dependencies(ptgen ptgen_plugin ptsum)
  add_independent(ptgen)
endif()
