/* The records that only dump looks into, read by a table of their fields. */
#ifndef DUMP_PLAIN_H
#define DUMP_PLAIN_H

#include "base/span.h"
#include "base/text.h"

/* Appends the fields that a record of @type starts with, and the rest of @body as bytes. Leaves
 * the last line open. */
void dump_plain_record(struct text *text, uint32_t type, struct span body);

#endif
