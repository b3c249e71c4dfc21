#include "cli/report_sort.h"

#include <stdio.h>

/* Those with no key add nothing to the others. On its own, dso is a column. */
static const struct {
	const char *name;
	unsigned key;
} perf_keys[] = {
	{ "sym", KEY_SYMBOL },
	{ "symbol", KEY_SYMBOL },
	{ "srcline", KEY_SOURCE_LINE },
	{ "dso", 0 },
	{ "comm", 0 },
	{ "overhead", 0 },
};

static bool is_perf_key(const char *name, size_t length)
{
	for (size_t i = 0; i < COUNT_OF(perf_keys); i++)
		if (!strncmp(perf_keys[i].name, name, length) && !perf_keys[i].name[length])
			return true;
	return false;
}

int option_sort(void *field, const char *value, struct hind_error *err)
{
	struct sort_order *order = field;
	size_t size = 0;

	*order = (struct sort_order){ 0 };
	for (size_t i = 0; i < COUNT_OF(perf_keys); i++)
		order->keys |= is_listed(value, perf_keys[i].name) ? perf_keys[i].key : 0;
	for (size_t length; *value; value += length + strspn(value + length, ",")) {
		length = strcspn(value, ",");
		if (!length || (order->keys && is_perf_key(value, length)))
			continue;
		if (order->keys == KEY_SYMBOL)
			return fail(err, HIND_ERR_ARGUMENT,
				    "a row is a function, so only dso, comm, overhead and srcline "
				    "can go with sym");
		size += snprintf(order->columns + size, sizeof(order->columns) - size, "%.*s,",
				 (int)length, value);
		if (size >= sizeof(order->columns))
			return fail(err, HIND_ERR_ARGUMENT, "the list of columns is too long");
	}
	return 0;
}
