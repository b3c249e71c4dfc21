# The command as tests run it: the same objects, and a note if it crashes.
add_executable(watched_command crash_note.c ${PROJECT_SOURCE_DIR}/src/cli/main.c)
target_link_libraries(watched_command PRIVATE hindtrace_cli)
set_target_properties(watched_command PROPERTIES OUTPUT_NAME hindtrace RUNTIME_OUTPUT_DIRECTORY bin)
# It looks for these beside itself.
foreach(helper hindtrace_plugin hindtrace_machine_plugin hindtrace_init)
  if(TARGET ${helper})
    add_dependencies(watched_command ${helper})
    add_custom_command(TARGET watched_command POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E
      create_symlink $<TARGET_FILE:${helper}> bin/$<TARGET_FILE_NAME:${helper}>)
  endif()
endforeach()
add_dependencies(watched_command hindtrace_python)
add_custom_command(TARGET watched_command POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E
  create_symlink ${PROJECT_BINARY_DIR}/python bin/python)

add_executable(call_paths call_paths.c)
target_link_libraries(call_paths PRIVATE hindtrace_internal)
set_target_properties(call_paths PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)

add_custom_target(test_tools)
add_dependencies(test_tools watched_command)
if(TARGET ptgen)
  add_dependencies(test_tools ptgen)
endif()
