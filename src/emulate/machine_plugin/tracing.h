/* Reports the blocks that the processor runs, and what takes it from one to the next. */
#ifndef EMULATE_MACHINE_PLUGIN_TRACING_H
#define EMULATE_MACHINE_PLUGIN_TRACING_H

#include "emulate/plugin/qemu.h"

/* Only blocks that are translated afterwards are reported. */
void tracing_start(uint64_t text_start, uint64_t text_end);
void tracing_stop(void);

void tracing_on_translation(struct qemu_block *translation);
void tracing_on_translations_dropped(void);

#endif
