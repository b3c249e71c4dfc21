# The Python module. `script -s` looks for it in python/ beside the command, and then where it is
# installed. That copy finds the shared library in the build folder too.

include(GNUInstallDirs)
set(HINDTRACE_PYTHON_DIR lib/python3/dist-packages CACHE STRING
    "Where the Python module goes, under the prefix")
set(python_packages python/hindtrace python/pyspark_hindtrace)

list(TRANSFORM python_packages APPEND /*.py OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
set(python_copies "")
foreach(source IN LISTS python_sources)
  add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/${source}
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/${source}
    DEPENDS ${source} VERBATIM)
  list(APPEND python_copies ${PROJECT_BINARY_DIR}/${source})
endforeach()
add_custom_target(hindtrace_python DEPENDS ${python_copies})
add_dependencies(hindtrace_command hindtrace_python)

get_filename_component(python_folder ${HINDTRACE_PYTHON_DIR} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH python_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${python_folder})
set_property(SOURCE src/cli/own_files.c APPEND PROPERTY COMPILE_DEFINITIONS
  INSTALLED_PYTHON_FOLDER="${python_from_command}")
