# What cmake --install puts under the prefix. No file names the prefix, so the tree can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hindtrace)

# What a program that links the static library has to link too, by name.
set(private_libraries "")
get_target_property(linked hindtrace_dependencies INTERFACE_LINK_LIBRARIES)
foreach(library IN LISTS linked)
  string(REGEX REPLACE "^(.*/lib|.*::)([^/.]+)[^/]*$" "\\2" library ${library})
  string(REPLACE Threads pthread library ${library})
  list(APPEND private_libraries -l${library})
endforeach()
set_property(TARGET hindtrace_static PROPERTY INTERFACE_LINK_LIBRARIES
  "$<BUILD_INTERFACE:hindtrace_dependencies;hindtrace_sanitizers>"
  "$<INSTALL_INTERFACE:${private_libraries}>")

install(TARGETS hindtrace_command)
install(TARGETS hindtrace_plugin LIBRARY DESTINATION ${plugin_folder})
if(TARGET hindtrace_init)
  install(TARGETS hindtrace_machine_plugin hindtrace_init
    LIBRARY DESTINATION ${plugin_folder} RUNTIME DESTINATION ${plugin_folder})
endif()
install(TARGETS hindtrace hindtrace_static EXPORT hindtrace
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/hindtrace.h TYPE INCLUDE)
install(DIRECTORY ${python_packages} DESTINATION ${HINDTRACE_PYTHON_DIR} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs/ examples TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

install(EXPORT hindtrace NAMESPACE hindtrace:: FILE hindtraceConfig.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(generated/hindtraceConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/generated/hindtraceConfigVersion.cmake
  DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_libraries
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH prefix_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_PREFIX})
list(JOIN private_libraries " " private_flags)
configure_file(cmake/hindtrace.pc.in generated/hindtrace.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/generated/hindtrace.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The command prints its own manual pages and completions, so it has to be able to run.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(NOTICE "Without CMAKE_CROSSCOMPILING_EMULATOR, no manual pages or completions are made.")
else()
  set(manuals ${PROJECT_BINARY_DIR}/manuals)
  add_custom_command(OUTPUT ${manuals}/man1/hindtrace.1
    COMMAND sh ${PROJECT_SOURCE_DIR}/scripts/write_manuals.sh ${manuals}
            ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:hindtrace_command>
    DEPENDS hindtrace_command scripts/write_manuals.sh VERBATIM)
  add_custom_target(hindtrace_manuals ALL DEPENDS ${manuals}/man1/hindtrace.1)
  install(DIRECTORY ${manuals}/man1 TYPE MAN)
  install(FILES ${manuals}/hindtrace
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${manuals}/_hindtrace DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()

if(top_level)
  include(cmake/package.cmake)
endif()
