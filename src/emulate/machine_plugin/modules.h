/* Reports the functions of each module that is loaded during the trace, with their code. They are
 * read from the kernel's memory before the module starts, since it may crash the kernel, or be
 * unloaded again, before anything in the guest could list them. */
#ifndef EMULATE_MACHINE_PLUGIN_MODULES_H
#define EMULATE_MACHINE_PLUGIN_MODULES_H

#include "emulate/channel.h"
#include "emulate/plugin/qemu.h"

/* @starter is the address of the kernel's do_init_module(), or 0. */
void modules_start(uint64_t text_end, uint64_t starter);
void modules_on_translation(struct qemu_block *translation, const struct guest_block *block,
			    const uint8_t *code);

#endif
