#include "stream/itrace.h"

#include "pt/trail.h"

static int parse_period(const char **at, struct hind_error *err)
{
	static const char *const every_instruction[] = { "1i", "0ns", "0us", "0ms", "0i", "0t" };

	for (size_t i = 0; i < COUNT_OF(every_instruction); i++) {
		size_t length = strlen(every_instruction[i]);
		if (strncmp(*at, every_instruction[i], length) == 0) {
			*at += length;
			return 0;
		}
	}
	return fail(err, HIND_ERR_ARGUMENT, "--itrace: the only period for i is 1i");
}

static void parse_error_flags(const char **at, struct itrace *itrace)
{
	for (; (**at == '-' || **at == '+') && (*at)[1]; *at += 2) {
		itrace->hides_overflows |= strncmp(*at, "-o", 2) == 0;
		itrace->hides_losses |= strncmp(*at, "-l", 2) == 0;
	}
}

int itrace_parse(const char *letters, struct hind_error *err, struct itrace *out)
{
	*out = (struct itrace){ .decodes = true };
	for (const char *at = letters && *letters ? letters : "ce"; *at;) {
		switch (*at++) {
		case 'b':
			out->branches = true;
			break;
		case 'c':
			out->branches = true;
			out->branch_filter |= BRANCH_CALL | BRANCH_ASYNC | BRANCH_TRACE_END;
			break;
		case 'r':
			out->branches = true;
			out->branch_filter |= BRANCH_RETURN | BRANCH_TRACE_BEGIN;
			break;
		case 'e':
			out->errors = true;
			parse_error_flags(&at, out);
			break;
		case 'i':
			out->instructions = true;
			TRY(parse_period(&at, err));
			break;
		case ' ':
		case ',':
			break;
		default:
			return fail(
				err, HIND_ERR_ARGUMENT,
				"--itrace: '%c' is not a letter that hindtrace knows; use b, c, r, e or i1i",
				at[-1]);
		}
	}
	return 0;
}
