# Joins the files of an HTML page into two lists of bytes, to go before and after its data. This is
# done when configuring, so that tools which read compile_commands.json find them too.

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

# Writes NAME_head.inc and NAME_tail.inc for SOURCE to include. The files are in page_folder, and go
# into the places that document.html has for them.
function(hindtrace_add_page name)
  cmake_parse_arguments(PARSE_ARGV 1 page "" "SOURCE;TITLE;BODY" "STYLES;SCRIPTS")
  hindtrace_read_page(html document.html)
  hindtrace_read_page(body ${page_BODY})
  hindtrace_read_page(style ${page_STYLES})
  hindtrace_read_page(script ${page_SCRIPTS})
  string(REPLACE "@page_title@" "${page_TITLE}" html "${html}")
  string(REPLACE "@page_body@" "${body}" html "${html}")
  string(REPLACE "@page_style@" "${style}" html "${html}")
  string(REPLACE "@page_script@" "${script}" html "${html}")

  string(FIND "${html}" "@page_data@" at)
  string(SUBSTRING "${html}" 0 ${at} head)
  string(REPLACE "${head}@page_data@" "" tail "${html}")
  hindtrace_write_bytes(${name}_head.inc "${head}")
  hindtrace_write_bytes(${name}_tail.inc "${tail}")
  set_source_files_properties(${page_SOURCE} PROPERTIES
    INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)
endfunction()

# All that a page needs for a flame graph, a search box and tables. They know nothing of its data.
set(page_widgets dom.js format.js names.js search.js theme.js chart.js chart_pointer.js chart_keys.js
  paint.js flame.js table.js)

hindtrace_add_page(page SOURCE src/export/html/html.c TITLE hindtrace BODY page.html
  STYLES base.css page.css
  SCRIPTS ${page_widgets} data.js clock.js page_source.js server_source.js state.js tasks.js app.js
    trees.js flame_view.js histogram.js table_views.js lanes.js timeline.js timeline_bar.js
    minimap.js steps.js inspector.js compare.js source_view.js call_view.js frame.js main.js)

hindtrace_add_page(diff_page SOURCE src/export/html/diff_page.c TITLE "hindtrace diff" BODY diff.html
  STYLES base.css diff.css SCRIPTS ${page_widgets} diff.js)
