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

#endif
