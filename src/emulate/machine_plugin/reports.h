/* The plugin's end of the channel. */
#ifndef EMULATE_MACHINE_PLUGIN_REPORTS_H
#define EMULATE_MACHINE_PLUGIN_REPORTS_H

#include "emulate/machine/channel.h"

/* @channel_fd is the shared memory, and @wake_fd an eventfd for which the recorder waits. NULL
 * after a failure. */
struct machine_channel *reports_connect(int channel_fd, int wake_fd);
/* Ends QEMU. The recorder shows the message. */
_Noreturn void reports_fail(const char *message);
/* Returns once the channel has the next order. */
void reports_await_order(void);

void reports_add_block(uint32_t number);
void reports_add(enum cpu_report_type type, uint64_t value, const void *bytes, size_t size);
/* The guest's memory, as CPU_CODE. */
void reports_add_code(uint64_t address, uint64_t size);
/* For a handler. The recorder sees nothing more until reports_give_return(), which does nothing if
 * no handler awaits it. */
void reports_add_handler(enum cpu_report_type type);
bool reports_await_return(void);
void reports_give_return(uint64_t address);

#endif
