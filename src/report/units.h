/* Quantities for people to read. @width pads as in text_pad(). */
#ifndef REPORT_UNITS_H
#define REPORT_UNITS_H

#include "base/text.h"

#define VIRTUAL_CLOCK_NOTE \
	"virtual: the program was emulated, so time follows its instructions, not a real processor"

/* Three significant digits and a unit, as in "1.25 ms". */
void text_duration(struct text *text, uint64_t nanoseconds, int width);
/* As in "12.34%". */
void text_percent(struct text *text, uint64_t part, uint64_t whole, int width);
/* As in "1 entry" or "1,200 entries". */
void text_count(struct text *text, uint64_t count, const char *one, const char *several);
/* As --time reads it. */
void text_time_range(struct text *text, uint64_t start_ns, uint64_t end_ns);

/* The ending of a regular noun. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
