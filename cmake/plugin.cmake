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
set_property(SOURCE src/cli/own_files.c APPEND PROPERTY COMPILE_DEFINITIONS
  INSTALLED_PLUGIN_FOLDER="${plugin_from_command}")
set_property(SOURCE src/cli/record_emulated.c APPEND PROPERTY COMPILE_DEFINITIONS
  PLUGIN_NAME="hindtrace-qemu.so")
add_dependencies(hindtrace_command hindtrace_plugin)

# For --kernel: the plugin for QEMU's system emulator, and the guest's first process.
set_property(SOURCE src/cli/record_kernel.c APPEND PROPERTY COMPILE_DEFINITIONS
  MACHINE_PLUGIN_NAME="hindtrace-qemu-system.so" INIT_FILE_NAME="hindtrace-init")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  return()
endif()

file(GLOB machine_plugin_sources CONFIGURE_DEPENDS src/emulate/machine_plugin/*.c)
add_library(hindtrace_machine_plugin MODULE ${machine_plugin_sources}
  src/base/pages.c src/base/table.c src/base/vec.c src/arch/x86/decode.c src/arch/x86/opcodes.c
  src/emulate/channel.c src/emulate/plugin/blocks.c src/emulate/plugin/qemu.c)
set_target_properties(hindtrace_machine_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME hindtrace-qemu-system C_VISIBILITY_PRESET hidden)
target_link_libraries(hindtrace_machine_plugin PRIVATE
  hindtrace_settings Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(hindtrace_machine_plugin PRIVATE -O2 -fno-sanitize=all)
target_link_options(hindtrace_machine_plugin PRIVATE -fno-sanitize=all)

add_executable(hindtrace_init src/emulate/init/init.c)
set_target_properties(hindtrace_init PROPERTIES OUTPUT_NAME hindtrace-init
  POSITION_INDEPENDENT_CODE OFF INTERPROCEDURAL_OPTIMIZATION OFF)
target_link_libraries(hindtrace_init PRIVATE hindtrace_settings)
# These come last, and so overrule a distribution's flags. The address is that of mailbox.h.
target_compile_options(hindtrace_init PRIVATE -O2 -ffreestanding -march=x86-64 -fno-pie -fno-lto
  -fno-stack-protector -fno-sanitize=all -fno-profile-arcs)
target_link_options(hindtrace_init PRIVATE -nostdlib -static -no-pie -fno-sanitize=all
  LINKER:--build-id,--entry=init_main,-Ttext=0x6874000)
add_dependencies(hindtrace_command hindtrace_machine_plugin hindtrace_init)
