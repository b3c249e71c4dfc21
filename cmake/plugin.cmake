# The QEMU plugin behind `record --emulate`. QEMU loads it, so it is never sanitized.

include(GNUInstallDirs)
set(plugin_folder ${CMAKE_INSTALL_LIBDIR}/hindtrace)

file(GLOB plugin_sources CONFIGURE_DEPENDS src/emulate/plugin/*.c)
add_library(hindtrace_plugin MODULE ${plugin_sources}
  src/base/arena.c src/base/error.c src/base/pages.c src/base/table.c src/base/text.c
  src/base/vec.c src/arch/x86/decode.c src/arch/x86/opcodes.c
  src/emulate/channel.c src/emulate/launch.c src/record/software/mappings.c)
set_target_properties(hindtrace_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME hindtrace-qemu C_VISIBILITY_PRESET hidden)
target_link_libraries(hindtrace_plugin PRIVATE hindtrace_settings Threads::Threads)
# Its block callback must leave rbp alone, in every build type: see plugin/guest.h.
target_compile_options(hindtrace_plugin PRIVATE -O2 -fomit-frame-pointer -fno-sanitize=all)
target_link_options(hindtrace_plugin PRIVATE -fno-sanitize=all)

# The command looks beside itself, and then here.
file(RELATIVE_PATH plugin_from_command
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/hindtrace)
set_property(SOURCE src/cli/record_emulated.c APPEND PROPERTY COMPILE_DEFINITIONS
  PLUGIN_NAME="hindtrace-qemu.so" INSTALLED_PLUGIN_FOLDER="${plugin_from_command}")
add_dependencies(hindtrace_command hindtrace_plugin)
