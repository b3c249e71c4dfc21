# Joins the files of the HTML export into two lists of bytes, to go before and after its data. This
# is done when configuring, so that tools which read compile_commands.json find them too.

set(page_folder ${PROJECT_SOURCE_DIR}/src/export/html/page)

function(hindtrace_read_page result)
  set(joined "")
  foreach(name IN LISTS ARGN)
    file(READ ${page_folder}/${name} contents)
    string(APPEND joined "${contents}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_folder}/${name})
  endforeach()
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()

function(hindtrace_write_bytes name text)
  string(HEX "${text}" digits)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name} CONTENT "${bytes}\n")
endfunction()

hindtrace_read_page(page page.html)
hindtrace_read_page(page_style page.css)
hindtrace_read_page(page_script data.js chart.js paint.js flame.js timeline.js table.js main.js)
string(REPLACE "@page_style@" "${page_style}" page "${page}")
string(REPLACE "@page_script@" "${page_script}" page "${page}")

string(REGEX REPLACE "@page_data@.*" "" page_head "${page}")
string(REGEX REPLACE ".*@page_data@" "" page_tail "${page}")
hindtrace_write_bytes(page_head.inc "${page_head}")
hindtrace_write_bytes(page_tail.inc "${page_tail}")
set_source_files_properties(src/export/html/html.c PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)
