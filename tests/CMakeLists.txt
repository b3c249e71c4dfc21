# Each tests/FOLDER/NAME_test.c is a cmocka program, and the test FOLDER.NAME.

find_library(CMOCKA_LIBRARY cmocka REQUIRED)
set(HINDTRACE_SHARED "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH
    "Has the folder recordings/, from real hardware; tests that need it are skipped without")

add_subdirectory(tools)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}"
  TOOLS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/tools" TOOLS_BUILD_DIR="${CMAKE_CURRENT_BINARY_DIR}/tools"
  SHARED_DIR="${HINDTRACE_SHARED}")
set_source_files_properties(support/test.c PROPERTIES
  COMPILE_DEFINITIONS SANITIZERS="${HINDTRACE_SANITIZE}")
target_link_libraries(test_support PUBLIC hindtrace_internal ${CMOCKA_LIBRARY})

file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
# Few cmocka tests use their state. Set on the sources, this comes after -Wextra, as clang needs.
set_source_files_properties(${test_sources} PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "(.*)/(.*)_test.c" "\\1.\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_dependencies(${name} test_tools)
  add_test(NAME ${name} COMMAND ${name})
  # A program counts as skipped only if no case passed and no failure follows the skipped ones.
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800
    SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 test.*SKIPPED TEST\\(S\\)\n*$")
  # A sanitizer's usual status is 1, which a test could take for a child's failure that it expects.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "ASAN_OPTIONS=exitcode=99;UBSAN_OPTIONS=exitcode=99:print_stacktrace=1")
endforeach()

# A bare `./dev test` leaves these out.
set_tests_properties(api.frames damage.allocation damage.containment emulate.kernel emulate.kernel_ends
  last.crashes last.programs record.trigger release.promises
  stacks.orc stacks.backtraces stacks.pauses stacks.programs translate.behaviour translate.catching translate.runtimes
  translate.stress view.page PROPERTIES LABELS slow)

# These spend minutes in other programs, and others take the same code of ours through sanitizers.
if(HINDTRACE_SANITIZE)
  set_tests_properties(api.frames emulate.kernel_ends last.programs release.promises
    stacks.backtraces stacks.orc stacks.pauses stacks.programs translate.behaviour
    translate.catching view.page PROPERTIES DISABLED ON)
endif()
# The longest start first, so that no core is idle at the end.
set_tests_properties(emulate.kernel_ends release.promises stacks.backtraces translate.behaviour
  PROPERTIES COST 100)

# The kernel's limit on locked buffers is for all of a user's recordings together.
set_tests_properties(archive.travel script.perf script.python perfdata.recordings record.kcore
  record.binaries record.trigger unwind.programs samples.deferred report.waits script.evlist
  PROPERTIES RESOURCE_LOCK perf_events)
# It records whole CPUs, and so would read the programs that other tests are rebuilding.
set_tests_properties(record.live PROPERTIES RUN_SERIAL ON)

if(zydis_FOUND)
  target_compile_definitions(arch.x86_zydis PRIVATE HAVE_ZYDIS)
  target_link_libraries(arch.x86_zydis PRIVATE Zydis::Zydis)
  target_compile_definitions(translate.instruction PRIVATE HAVE_ZYDIS)
  target_link_libraries(translate.instruction PRIVATE Zydis::Zydis)
  target_sources(translate.instruction PRIVATE ../src/translate/runtime/instruction.c)
endif()

if(TARGET libipt)
  target_link_libraries(pt.packet_libipt PRIVATE libipt)
endif()

add_dependencies(stacks.orc call_paths)

# These parts of the command are tested on their own.
target_sources(cli.options PRIVATE ../src/cli/help.c)
target_sources(cli.progress PRIVATE ../src/cli/progress.c)
target_sources(view.preview PRIVATE "$<FILTER:$<TARGET_OBJECTS:hindtrace_cli>,INCLUDE,src/view/>")

# These use the public libraries, as other programs do.
add_executable(static_edge_counts ../examples/edge_counts.c)
target_link_libraries(static_edge_counts PRIVATE hindtrace::static)
foreach(test api.abi api.frames api.python release.promises script.python)
  add_dependencies(${test} hindtrace hindtrace_static)
endforeach()
add_dependencies(release.promises api.python)

# Each install/NAME_test.sh is the test install.NAME. They are slow, and sanitizers add nothing.
if(HINDTRACE_INSTALL AND NOT HINDTRACE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  file(GLOB install_tests CONFIGURE_DEPENDS install/*_test.sh)
  foreach(script IN LISTS install_tests)
    string(REGEX REPLACE ".*/(.*)_test.sh" "install.\\1" name ${script})
    add_test(NAME ${name} COMMAND ${script} ${PROJECT_BINARY_DIR})
    set_tests_properties(${name} PROPERTIES TIMEOUT 1800 SKIP_RETURN_CODE 77 LABELS slow)
  endforeach()
endif()

add_subdirectory(fuzz)
target_link_libraries(fuzz.round PRIVATE fuzz_targets)
