#include "cli/option_values.h"

#include <float.h>
#include <inttypes.h>

#include "base/quantity.h"
#include "samples/itrace.h"

int parse_number_up_to(const char *text, uint64_t most, struct hind_error *err, uint64_t *out)
{
	TRY(parse_number(text, err, out));
	if (*out > most)
		return fail(err, HIND_ERR_ARGUMENT, "%s is over the limit of %" PRIu64, text, most);
	return 0;
}

static int parse_percent(const char *text, double most, struct hind_error *err, double *out)
{
	char *end;

	*out = strtod(text, &end);
	if (end > text && (!*end || strcmp(end, "%") == 0) && *out >= 0 && *out <= most)
		return 0;
	return fail(err, HIND_ERR_ARGUMENT, "'%s' is not a percentage such as 0.5", text);
}

int option_percent(void *field, const char *value, struct hind_error *err)
{
	return parse_percent(value, 100, err, field);
}

int option_growth(void *field, const char *value, struct hind_error *err)
{
	return parse_percent(value, DBL_MAX, err, field);
}

int option_sampling(void *field, const char *value, struct hind_error *err)
{
	return itrace_parse(*value ? value : ITRACE_FOR_SAMPLING, err, field);
}
