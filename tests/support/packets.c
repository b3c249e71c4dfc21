#include "support/packets.h"

#include <ctype.h>

#include "pt/packet.h"
#include "support/test.h"

void append_hex(struct text *out, const char *digits)
{
	while (*(digits += strspn(digits, " "))) {
		if (!isxdigit((uint8_t)digits[0]) || !isxdigit((uint8_t)digits[1]))
			fail_test("not a byte: %s", digits);
		text_char(out, (char)strtoul((char[]){ digits[0], digits[1], '\0' }, NULL, 16));
		digits += 2;
	}
}

static bool append_fixed(struct text *out, const char *name, uint64_t value)
{
	static const struct {
		const char *name, *header;
		uint8_t size; /* of the value */
	} shapes[] = {
		{ .name = "psb", .header = "02820282028202820282028202820282" },
		{ .name = "psbend", .header = "0223" },
		{ .name = "ovf", .header = "02f3" },
		{ .name = "pad", .header = "00" },
		{ .name = "stop", .header = "0283" },
		{ .name = "mode.16", .header = "9900" },
		{ .name = "mode.64", .header = "9901" },
		{ .name = "mode.32", .header = "9902" },
		{ .name = "tx.commit", .header = "9920" },
		{ .name = "tx.begin", .header = "9921" },
		{ .name = "tx.abort", .header = "9922" },
		{ .name = "exstop", .header = "0262" },
		{ .name = "exstop.ip", .header = "02e2" },
		{ "tsc", "19", 7 },
		{ "tma", "0273", 5 },
		{ "mtc", "59", 1 },
		{ "cbr", "0203", 2 },
		{ "ltnt", "02a3", 6 },
		{ "pip", "0243", 6 },
		{ "pip.guest", "0243", 6 },
		{ "vmcs", "02c8", 5 },
		{ "ptw", "0232", 8 },
		{ "ptw.ip", "02b2", 8 },
	};
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		if (strcmp(name, shapes[i].name) != 0)
			continue;
		append_hex(out, shapes[i].header);
		text_bytes(out, &value, shapes[i].size);
		return true;
	}
	return false;
}

static bool append_ip(struct text *out, const char *name, const char *argument)
{
	static const struct {
		const char *name;
		uint8_t bits, size;
	} kinds[] = { { .name = "pgd", .bits = 0x01 },
		      { .name = "tip", .bits = 0x0d },
		      { .name = "pge", .bits = 0x11 },
		      { .name = "fup", .bits = 0x1d } },
	  forms[] = { { "", PT_IP_SIGNED_48, 6 },
		      { ".16", PT_IP_LOW_16, 2 },
		      { ".32", PT_IP_LOW_32, 4 },
		      { ".48", PT_IP_LOW_48, 6 },
		      { ".64", PT_IP_WHOLE, 8 } };
	uint64_t ip = strtoull(argument, NULL, 16);

	for (size_t i = 0; i < COUNT_OF(kinds) * COUNT_OF(forms); i++) {
		size_t kind = i / COUNT_OF(forms), form = i % COUNT_OF(forms);
		if (strncmp(name, kinds[kind].name, 3) != 0 ||
		    strcmp(name + 3, forms[form].name) != 0)
			continue;
		text_char(out, (char)(kinds[kind].bits | (*argument ? forms[form].bits << 5 : 0)));
		text_bytes(out, &ip, *argument ? forms[form].size : 0);
		return true;
	}
	return false;
}

static void append_cyc(struct text *out, uint64_t cycles)
{
	text_char(out, (char)(cycles << 3 | (cycles >> 5 ? 4 : 0) | 3));
	for (cycles >>= 5; cycles; cycles >>= 7)
		text_char(out, (char)(cycles << 1 | (cycles >> 7 != 0)));
}

/* The argument as the packet holds it. */
static uint64_t field_of(const char *name, const char *argument)
{
	char *rest;
	uint64_t value = strtoull(argument, &rest, 16);

	if (strstr(name, "tnt")) {
		for (value = 1; *argument; argument++)
			value = value << 1 | (*argument == 'T');
		return value;
	}
	if (strncmp(name, "pip", 3) == 0)
		return value >> 4 | (name[3] != '\0');
	if (strcmp(name, "vmcs") == 0)
		return value >> 12;
	return *rest == '/' ? value | strtoull(rest + 1, NULL, 16) << 24 : value;
}

static void append_packet(struct text *out, char *word)
{
	char *argument = word + strcspn(word, ":");
	if (*argument)
		*argument++ = '\0';
	uint64_t value = field_of(word, argument);

	if (strcmp(word, "tnt") == 0 && strlen(argument) <= 6)
		text_char(out, (char)(value << 1));
	else if (strcmp(word, "cyc") == 0)
		append_cyc(out, value);
	else if (strcmp(word, "bytes") == 0)
		append_hex(out, argument);
	else if (!append_fixed(out, word, value) && !append_ip(out, word, argument))
		fail_test("not a packet: %s", word);
}

void append_packets(struct text *out, const char *words)
{
	AUTO_FREE char *copy = strdup(words);
	char *rest = NULL;

	assert_non_null(copy);
	for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
		append_packet(out, word);
	assert_false(out->failed);
}
