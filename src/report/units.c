#include "report/units.h"

void text_duration(struct text *text, uint64_t nanoseconds, int width)
{
	static const char *const units[] = { " ns", " us", " ms", " s" };
	size_t start = text->size;
	uint64_t digits = nanoseconds, divisor = 1;
	int dropped = 0;

	for (; digits >= 1000 && dropped < 9; dropped++) {
		divisor *= 10;
		digits = nanoseconds / divisor + (nanoseconds % divisor >= divisor / 2);
	}
	int unit = (dropped + 2) / 3;
	text_decimal(text, digits, 3 * unit - dropped);
	text_string(text, units[unit]);
	text_pad(text, start, width);
}

void text_percent(struct text *text, uint64_t part, uint64_t whole, int width)
{
	size_t start = text->size;

	text_decimal(text, whole ? (uint64_t)(((__uint128_t)part * 10000 + whole / 2) / whole) : 0,
		     2);
	text_char(text, '%');
	text_pad(text, start, width);
}

void text_count(struct text *text, uint64_t count, const char *one, const char *several)
{
	text_grouped(text, count, 0);
	text_printf(text, " %s", count == 1 ? one : several);
}

void text_time_range(struct text *text, uint64_t start_ns, uint64_t end_ns)
{
	text_decimal(text, start_ns, 9);
	text_char(text, ',');
	text_decimal(text, end_ns, 9);
}
