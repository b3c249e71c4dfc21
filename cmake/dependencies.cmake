# The libraries that libhindtrace links, as the target hindtrace_dependencies, and those that are
# loaded on demand.

add_library(hindtrace_dependencies INTERFACE)
find_package(Threads REQUIRED)
target_link_libraries(hindtrace_dependencies INTERFACE Threads::Threads)

function(hindtrace_require library header package)
  find_library(HINDTRACE_${library}_LIBRARY ${library})
  find_path(HINDTRACE_${library}_INCLUDE ${header})
  if(NOT HINDTRACE_${library}_LIBRARY OR NOT HINDTRACE_${library}_INCLUDE)
    message(FATAL_ERROR "lib${library} is missing. Run ./dev build, or install ${package}.")
  endif()
  target_include_directories(hindtrace_dependencies SYSTEM INTERFACE ${HINDTRACE_${library}_INCLUDE})
  target_link_libraries(hindtrace_dependencies INTERFACE ${HINDTRACE_${library}_LIBRARY})
endfunction()

hindtrace_require(dw elfutils/libdw.h libdw-dev)
hindtrace_require(elf libelf.h libelf-dev)
hindtrace_require(iberty libiberty/demangle.h libiberty-dev)
hindtrace_require(sqlite3 sqlite3.h libsqlite3-dev)
hindtrace_require(traceevent traceevent/event-parse.h libtraceevent-dev)
hindtrace_require(z zlib.h zlib1g-dev)
hindtrace_require(zstd zstd.h libzstd-dev)
target_link_libraries(hindtrace_dependencies INTERFACE ${CMAKE_DL_LIBS})

# Optional: script's field `disasm`. Version 3 has another interface.
find_package(zydis 4 QUIET CONFIG NAMES zydis Zydis)
if(zydis_FOUND)
  set_source_files_properties(src/arch/x86/disassemble.c PROPERTIES
    COMPILE_DEFINITIONS HAVE_ZYDIS)
  target_link_libraries(hindtrace_dependencies INTERFACE Zydis::Zydis)
endif()

# These are loaded on demand, so only their headers are needed.
function(hindtrace_require_header library header)
  find_path(HINDTRACE_${library}_INCLUDE ${header})
  if(NOT HINDTRACE_${library}_INCLUDE)
    message(FATAL_ERROR "lib${library} is missing. Run ./dev build, or install lib${library}-dev.")
  endif()
  target_include_directories(hindtrace_dependencies SYSTEM INTERFACE ${HINDTRACE_${library}_INCLUDE})
endfunction()

hindtrace_require_header(archive archive_entry.h)
hindtrace_require_header(microhttpd microhttpd.h)

# Optional: aarch64 code in annotate. The library is loaded on demand.
find_path(HINDTRACE_capstone_INCLUDE capstone/capstone.h)
if(HINDTRACE_capstone_INCLUDE)
  set_source_files_properties(src/arch/arm64/disassemble.c PROPERTIES
    COMPILE_DEFINITIONS HAVE_CAPSTONE INCLUDE_DIRECTORIES ${HINDTRACE_capstone_INCLUDE})
endif()
