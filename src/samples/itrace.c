#include "samples/itrace.h"

#include <ctype.h>
#include <errno.h>

#include "flow/trail.h"

enum { DEFAULT_PERIOD_NS = 100000, DEFAULT_CALL_CHAIN = 16, DEFAULT_BRANCH_STACK = 64 };

#define SWITCH(letter, name)                          \
	{                                             \
		letter, offsetof(struct itrace, name) \
	}

/* What each letter turns on. Some have more to them, in parse_letter(). */
static const struct {
	char letter;
	size_t offset;
} switches[] = {
	SWITCH('i', instructions),
	SWITCH('y', cycles),
	SWITCH('b', branches),
	SWITCH('c', branches),
	SWITCH('r', branches),
	SWITCH('x', transactions),
	SWITCH('w', ptwrites),
	SWITCH('p', power),
	SWITCH('o', pebs),
	SWITCH('I', event_trace),
	SWITCH('e', errors),
	SWITCH('d', log.enabled),
	SWITCH('g', call_chains),
	SWITCH('G', adds_call_chains),
	SWITCH('l', branch_stacks),
	SWITCH('L', adds_branch_stacks),
	SWITCH('f', first_level_cache),
	SWITCH('m', last_level_cache),
	SWITCH('t', tlb),
	SWITCH('a', remote_access),
	SWITCH('M', memory),
	SWITCH('A', approximate_ipc),
	SWITCH('Z', timeless),
};

static bool turn_on(char letter, struct itrace *itrace)
{
	for (size_t i = 0; i < COUNT_OF(switches); i++) {
		if (switches[i].letter == letter) {
			*((bool *)itrace + switches[i].offset) = true;
			return true;
		}
	}
	return false;
}

/* 1 and the number if one comes next, else 0. */
static int take_number(const char **at, struct hind_error *err, uint64_t *out)
{
	*at += strspn(*at, " ,");
	if (!isdigit((unsigned char)**at))
		return 0;

	char *end;
	errno = 0;
	*out = strtoull(*at, &end, 10);
	if (errno)
		return fail(err, HIND_ERR_ARGUMENT, "--itrace: %.*s is too large", (int)(end - *at),
			    *at);
	*at = end;
	return 1;
}

static int parse_period(const char **at, struct hind_error *err, struct itrace *itrace)
{
	static const struct {
		const char *name;
		enum period_unit unit;
		uint64_t scale;
	} units[] = {
		{ "i", PERIOD_INSTRUCTIONS, 1 },       { "t", PERIOD_TICKS, 1 },
		{ "ms", PERIOD_NANOSECONDS, 1000000 }, { "us", PERIOD_NANOSECONDS, 1000 },
		{ "ns", PERIOD_NANOSECONDS, 1 },
	};

	int found = take_number(at, err, &itrace->period);
	if (found <= 0)
		return found;
	*at += strspn(*at, " ,");
	if (!**at)
		return 0;
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		size_t length = strlen(units[i].name);
		if (strncmp(*at, units[i].name, length) != 0)
			continue;
		*at += length;
		itrace->period_unit = units[i].unit;
		if (__builtin_mul_overflow(itrace->period, units[i].scale, &itrace->period))
			return fail(err, HIND_ERR_ARGUMENT, "--itrace: the period is too large");
		return 0;
	}
	return fail(err, HIND_ERR_ARGUMENT,
		    "--itrace: a period needs the unit i, t, ms, us or ns, as in i100us");
}

static int parse_entries(const char **at, struct hind_error *err, uint32_t *size)
{
	char letter = (*at)[-1];
	uint64_t number = *size;

	TRY(take_number(at, err, &number));
	if (!number || number > ITRACE_MOST_ENTRIES)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--itrace: the size after %c must be from 1 to %d, as in %c32", letter,
			    ITRACE_MOST_ENTRIES, letter);
	*size = (uint32_t)number;
	return 0;
}

static int parse_skip(const char **at, struct hind_error *err, struct itrace *itrace)
{
	int found = take_number(at, err, &itrace->skip);

	return found ? found
		     : fail(err, HIND_ERR_ARGUMENT,
			    "--itrace: s needs the number of samples to skip, as in s1000");
}

/* Like perf, this passes over a flag that means nothing for its letter. */
static void set_flag(char letter, bool plus, char flag, struct itrace *itrace)
{
	if (letter == 'e') {
		itrace->hides_overflows |= !plus && flag == 'o';
		itrace->hides_losses |= !plus && flag == 'l';
		return;
	}
	itrace->log.all_records |= plus && flag == 'a';
	itrace->log.no_records |= !plus && flag == 'a';
	itrace->log.only_errors |= plus && flag == 'e';
	itrace->log.to_output |= plus && flag == 'o';
}

static int parse_flags(const char **at, struct hind_error *err, struct itrace *itrace)
{
	char letter = (*at)[-1];

	for (;;) {
		*at += strspn(*at, " ");
		char sign = **at;
		if (sign != '+' && sign != '-')
			return 0;
		*at += 1 + strspn(*at + 1, " ");
		if (!islower((unsigned char)**at))
			return fail(err, HIND_ERR_ARGUMENT,
				    "--itrace: a flag must follow %c%c, as in e-o or d+e", letter,
				    sign);
		set_flag(letter, sign == '+', *(*at)++, itrace);
	}
}

static int parse_letter(const char **at, struct hind_error *err, struct itrace *itrace)
{
	char letter = *(*at)++;
	bool known = turn_on(letter, itrace);

	switch (letter) {
	case 'i':
	case 'y':
		return parse_period(at, err, itrace);
	case 'c':
		itrace->branch_filter |= BRANCH_CALL | BRANCH_ASYNC | BRANCH_TRACE_END;
		return 0;
	case 'r':
		itrace->branch_filter |= BRANCH_RETURN | BRANCH_TRACE_BEGIN;
		return 0;
	case 'e':
	case 'd':
		return parse_flags(at, err, itrace);
	case 'g':
	case 'G':
		return parse_entries(at, err, &itrace->call_chain_size);
	case 'l':
	case 'L':
		return parse_entries(at, err, &itrace->branch_stack_size);
	case 's':
		return parse_skip(at, err, itrace);
	case 'q':
		itrace->quick++;
		return 0;
	default:
		if (known || letter == ' ' || letter == ',')
			return 0;
		return fail(err, HIND_ERR_ARGUMENT,
			    "--itrace: '%c' is not one of the letters iybcrxwpoIedgGlLsqAZfmtaM",
			    isprint((unsigned char)letter) ? letter : '?');
	}
}

int itrace_parse(const char *letters, struct hind_error *err, struct itrace *out)
{
	struct itrace itrace = {
		.decodes = true,
		.period_unit = PERIOD_NANOSECONDS,
		.period = DEFAULT_PERIOD_NS,
		.call_chain_size = DEFAULT_CALL_CHAIN,
		.branch_stack_size = DEFAULT_BRANCH_STACK,
	};

	for (const char *at = letters && *letters ? letters : ITRACE_FOR_SCRIPT; *at;)
		TRY(parse_letter(&at, err, &itrace));
	*out = itrace;
	return 0;
}
