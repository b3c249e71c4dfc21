/* Reads the guest kernel's ring of perf records straight from RAM. So no process in the guest has
 * to, each record has its exact place in the flow, and a crash loses none. */
#ifndef EMULATE_MACHINE_PLUGIN_RECORDS_H
#define EMULATE_MACHINE_PLUGIN_RECORDS_H

#include <linux/perf_event.h>

#include "base/core.h"

/* The ring's first page, once it has been added. */
extern struct perf_event_mmap_page *records_control;

/* In the order in which they are mapped. */
void records_add_page(uint8_t *page);

static inline bool records_are_waiting(void)
{
	return records_control->data_head != records_control->data_tail;
}

void records_report(void);

#endif
