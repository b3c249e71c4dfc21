if(TARGET libipt)
  add_executable(libipt_blocks libipt_blocks.c)
  target_link_libraries(libipt_blocks PRIVATE hindtrace_internal libipt)
endif()

add_executable(estimate_accuracy estimate_accuracy.c)
target_link_libraries(estimate_accuracy PRIVATE hindtrace_internal)

add_executable(pull_branches pull_branches.c)
target_link_libraries(pull_branches PRIVATE hindtrace::hindtrace)

add_executable(window window.c)
target_link_libraries(window PRIVATE hindtrace::hindtrace)

add_executable(crowd crowd.c crowd_program.c)
target_link_libraries(crowd PRIVATE hindtrace_internal)

add_executable(marked_tasks marked_tasks.c ../src/cli/main.c)
target_link_libraries(marked_tasks PRIVATE hindtrace_cli)
target_link_options(marked_tasks PRIVATE LINKER:--wrap=pool_wait,--wrap=decoder_visit_all)

if(TARGET hindtrace_init)
  add_executable(plain_init EXCLUDE_FROM_ALL plain_init.c)
  target_link_libraries(plain_init PRIVATE hindtrace_settings -static)
  add_executable(plain_boot EXCLUDE_FROM_ALL plain_boot.c)
  target_link_libraries(plain_boot PRIVATE hindtrace_internal)
  target_compile_definitions(plain_boot PRIVATE PLAIN_INIT="$<TARGET_FILE:plain_init>")
  add_dependencies(plain_boot plain_init)
endif()
