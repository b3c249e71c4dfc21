#include "base/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

struct unit {
	const char *name;
	uint64_t scale;
};

static const struct unit size_units[] = {
	{ "", 1 },
	{ "B", 1 },
	{ "K", 1 << 10 },
	{ "KB", 1 << 10 },
	{ "KiB", 1 << 10 },
	{ "M", 1 << 20 },
	{ "MB", 1 << 20 },
	{ "MiB", 1 << 20 },
	{ "G", 1 << 30 },
	{ "GB", 1 << 30 },
	{ "GiB", 1 << 30 },
	{ "T", 1ull << 40 },
	{ "TB", 1ull << 40 },
	{ "TiB", 1ull << 40 },
	{ 0 },
};

static const struct unit duration_units[] = {
	{ "ns", 1 },	   { "us", 1000 },	{ "\u00b5s", 1000 },
	{ "ms", 1000000 }, { "s", 1000000000 }, { 0 },
};

static int too_large(const char *text, struct hind_error *err)
{
	return fail(err, HIND_ERR_ARGUMENT, "'%s' is too large", text);
}

int parse_number(const char *text, struct hind_error *err, uint64_t *out)
{
	bool hexadecimal = !strncasecmp(text, "0x", 2);
	char *end;
	errno = 0;
	uint64_t value = strtoull(text, &end, hexadecimal ? 16 : 10);
	if (!isdigit((uint8_t)*text) || *end)
		return fail(err, HIND_ERR_ARGUMENT, "'%s' is not a number such as 16 or 0x10",
			    text);
	if (errno)
		return too_large(text, err);
	*out = value;
	return 0;
}

/* Rounds down. Working from the last digit keeps it exact for any number of digits. */
static uint64_t scale_fraction(const char *digits, size_t count, uint64_t scale)
{
	uint64_t value = 0;
	while (count--)
		value = (value + (digits[count] - '0') * scale) / 10;
	return value;
}

static int parse_with_unit(const char *text, const struct unit *unit, const char *expected,
			   struct hind_error *err, uint64_t *out)
{
	static const char digits[] = "0123456789";
	size_t whole_digits = strspn(text, digits);
	const char *fraction = text + whole_digits + (text[whole_digits] == '.');
	size_t fraction_digits = strspn(fraction, digits);

	while (unit->name && strcasecmp(unit->name, fraction + fraction_digits) != 0)
		unit++;
	if (!unit->name || !(whole_digits + fraction_digits))
		return fail(err, HIND_ERR_ARGUMENT, "'%s' is not %s", text, expected);

	errno = 0;
	uint64_t value = whole_digits ? strtoull(text, NULL, 10) : 0;
	uint64_t rest = scale_fraction(fraction, fraction_digits, unit->scale);
	if (errno || __builtin_mul_overflow(value, unit->scale, &value) ||
	    __builtin_add_overflow(value, rest, &value))
		return too_large(text, err);
	*out = value;
	return 0;
}

int parse_size(const char *text, struct hind_error *err, uint64_t *out)
{
	if (!strncasecmp(text, "0x", 2))
		return parse_number(text, err, out);
	return parse_with_unit(text, size_units, "a size such as 4096, 64K or 2G", err, out);
}

int parse_duration(const char *text, struct hind_error *err, uint64_t *out)
{
	if (!strcmp(text, "0"))
		return parse_number(text, err, out);
	return parse_with_unit(text, duration_units, "a duration such as 250ns, 10us, 1.5ms or 2s",
			       err, out);
}
