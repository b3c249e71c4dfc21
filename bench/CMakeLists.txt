if(TARGET libipt)
  add_executable(libipt_blocks libipt_blocks.c)
  target_link_libraries(libipt_blocks PRIVATE hindtrace_internal libipt)
endif()
