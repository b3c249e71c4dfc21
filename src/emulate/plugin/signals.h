/* Finds where a signal stopped a thread. QEMU does not tell its plugins about signals. */
#ifndef EMULATE_PLUGIN_SIGNALS_H
#define EMULATE_PLUGIN_SIGNALS_H

#include "base/core.h"

void signals_install(void);
void signals_on_exit(void);

/* @action is the address of a struct sigaction that the program passes to the kernel. */
void signals_note_action(uint64_t action);
/* Under report_lock(). */
bool signals_is_handler(uint64_t address);

/* At the start of rt_sigreturn(). */
void signals_report_handler_end(void);
/* Takes the place of report_block() for the first block of a handler. */
void signals_report_handler(unsigned cpu, void *number);

#endif
