/* Learns of the guest's signals from the arguments of a few functions of its kernel, which changes
 * nothing in the guest. */
#ifndef EMULATE_MACHINE_PLUGIN_SIGNALS_H
#define EMULATE_MACHINE_PLUGIN_SIGNALS_H

#include "emulate/plugin/qemu.h"

/* @offsets has 32 bits for each enum signal_step: its function's, from @text_start, or 0. */
void signals_start(uint64_t text_start, const void *offsets);
void signals_stop(void);
void signals_on_translation(struct qemu_block *translation, uint64_t start);

#endif
