# The runtime that `record --translate` puts into a program. It is built as one piece of code that
# needs no library and no relocation, and the command carries it as data.

set(translator_folder ${PROJECT_SOURCE_DIR}/src/translate)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  list(FILTER library_sources EXCLUDE REGEX "/src/translate/[^/]*$")
  list(APPEND library_sources ${translator_folder}/unsupported.c)
  return()
endif()
list(REMOVE_ITEM library_sources ${translator_folder}/unsupported.c)

enable_language(ASM)
file(GLOB runtime_sources CONFIGURE_DEPENDS ${translator_folder}/runtime/*.[cS])
add_library(hindtrace_runtime_objects OBJECT ${runtime_sources} src/arch/x86/decode.c src/arch/x86/opcodes.c)
target_link_libraries(hindtrace_runtime_objects PRIVATE hindtrace_settings)
set_target_properties(hindtrace_runtime_objects PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
# These come last, and so overrule a distribution's flags. The vector registers are the program's.
target_compile_options(hindtrace_runtime_objects PRIVATE
  -O2 -mgeneral-regs-only -fvisibility=hidden -fno-stack-protector -fcf-protection=none -fno-lto
  -fno-sanitize=all -fno-asynchronous-unwind-tables -fno-profile-arcs -U_FORTIFY_SOURCE
  -Wp,-U_FORTIFY_SOURCE)

# The ELF file is kept for a debugger: add-symbol-file runtime.elf -o BASE.
set(runtime_script ${translator_folder}/runtime/runtime.ld)
set(runtime_elf ${PROJECT_BINARY_DIR}/generated/runtime.elf)
set(runtime_image ${PROJECT_BINARY_DIR}/generated/runtime.bin)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${runtime_image}
  COMMAND ${CMAKE_LINKER} -pie --no-dynamic-linker -e runtime_base -T ${runtime_script}
          $<TARGET_OBJECTS:hindtrace_runtime_objects> -o ${runtime_elf}
  COMMAND ${CMAKE_OBJCOPY} -O binary -j .text -j .rodata ${runtime_elf} ${runtime_image}
  DEPENDS hindtrace_runtime_objects $<TARGET_OBJECTS:hindtrace_runtime_objects> ${runtime_script}
  COMMAND_EXPAND_LISTS VERBATIM)
set_source_files_properties(${translator_folder}/runtime_image.S PROPERTIES
  OBJECT_DEPENDS ${runtime_image} COMPILE_DEFINITIONS RUNTIME_IMAGE="${runtime_image}")
list(APPEND library_sources ${translator_folder}/runtime_image.S)
