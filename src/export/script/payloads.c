#include "export/script/payloads.h"

#include <inttypes.h>

#include "stream/payloads.h"

enum { PAYLOAD_WIDTH = 34 };

/* A few bits of a payload's word or first value. */
struct part {
	const char *label, *key; /* in the text and in JSON */
	bool in_value, is_hex;
	uint8_t shift, bits;
};

enum { MOST_PARTS = 3 };

static const struct part parts[PAYLOAD_KINDS][MOST_PARTS + 1] = {
	[PAYLOAD_PTWRITE] = { { "IP", "exact_ip", false, false, 0, 1 },
			      { "payload", "payload", true, true, 0, 64 } },
	[PAYLOAD_MWAIT] = { { "hints", "hints", true, true, 0, 8 },
			    { "extensions", "extensions", true, true, 32, 2 } },
	[PAYLOAD_PWRE] = { { "hw", "hw", true, false, 7, 1 },
			   { "cstate", "cstate", true, false, 12, 4 },
			   { "sub-cstate", "sub_cstate", true, false, 8, 4 } },
	[PAYLOAD_EXSTOP] = { { "IP", "exact_ip", false, false, 0, 1 } },
	[PAYLOAD_PWRX] = { { "deepest cstate", "deepest_cstate", true, false, 0, 4 },
			   { "last cstate", "last_cstate", true, false, 4, 4 },
			   { "wake reason", "wake_reason", true, true, 8, 4 } },
	[PAYLOAD_CBR] = { { NULL, "ratio", false, false, 0, 8 },
			  { NULL, "nominal_ratio", false, false, CBR_NOMINAL_SHIFT, 8 },
			  { NULL, "khz", true, false, 0, 32 } },
	[PAYLOAD_PSB] = { { "psb offs", "offset", true, true, 0, 64 } },
	[PAYLOAD_EVENT_TRACE] = { { NULL, "cfe_type", false, false, 0, 5 },
				  { "IP", "exact_ip", false, false, 7, 1 },
				  { "vector", "vector", false, false, EVENT_TRACE_VECTOR_SHIFT,
				    8 } },
	[PAYLOAD_IFLAG] = { { NULL, "iflag", false, false, 0, 1 },
			    { NULL, "by_branch", false, false, 1, 1 } },
};

static size_t value_count(const struct perf_sample *sample)
{
	uint64_t kind = sample->event->attr.config;
	if (kind == PAYLOAD_EVENT_TRACE)
		return 2 * (size_t)(load_u32(sample->raw) >> EVENT_TRACE_COUNT_SHIFT);
	return kind != PAYLOAD_EXSTOP;
}

bool has_payload(const struct perf_sample *sample)
{
	const struct perf_attr *attr = &sample->event->attr;
	return attr->type == EVENT_SYNTHESIZED && attr->config < PAYLOAD_KINDS &&
	       sample->raw_size >= payload_size(0) &&
	       sample->raw_size >= payload_size(value_count(sample));
}

static uint64_t value_at(const struct perf_sample *sample, size_t index)
{
	return load_u64(sample->raw + payload_size(index));
}

static uint64_t part_at(const struct perf_sample *sample, size_t index)
{
	const struct part *part = &parts[sample->event->attr.config][index];
	uint64_t whole = part->in_value ? value_at(sample, 0) : load_u32(sample->raw);
	return whole >> part->shift & UINT64_MAX >> (64 - part->bits);
}

static void print_parts(const struct perf_sample *sample, struct text *text)
{
	const struct part *first = parts[sample->event->attr.config];

	for (const struct part *part = first; part->key; part++)
		if (part->label)
			text_printf(text, part->is_hex ? " %s: %#" PRIx64 : " %s: %" PRIu64,
				    part->label, part_at(sample, part - first));
}

/* A value that is printable ASCII, with zeros after it, is also shown as such. */
static void print_as_string(uint64_t value, struct text *text)
{
	size_t length = 0;
	for (uint64_t rest = value; rest; rest >>= 8, length++)
		if ((uint8_t)rest < ' ' || (uint8_t)rest > '~')
			return;
	text_bytes(text, &value, length);
}

static void print_frequency(const struct perf_sample *sample, struct text *text)
{
	uint64_t ratio = part_at(sample, 0), nominal = part_at(sample, 1);

	text_printf(text, " cbr: %2" PRIu64 " freq: %4" PRIu64 " MHz ", ratio,
		    (part_at(sample, 2) + 500) / 1000);
	if (nominal)
		text_printf(text, "(%3" PRIu64 "%%) ", (1000 * ratio / nominal + 5) / 10);
}

static void print_event_name(uint64_t type, struct text *text)
{
	static const char *const names[] = { NULL,     "INTR",	      "IRET",	 "SMI",
					     "RSM",    "SIPI",	      "INIT",	 "VMENTRY",
					     "VMEXIT", "VMEXIT_INTR", "SHUTDOWN" };
	if (type && type < COUNT_OF(names))
		text_string(text, names[type]);
	else
		text_unsigned(text, type, 0);
}

static void print_value_name(uint64_t type, struct text *text)
{
	static const char *const names[] = { "PFA", "VMXQ", "VMXR" };
	type %= EVENT_TRACE_MOST_VALUES;
	if (type < COUNT_OF(names))
		text_string(text, names[type]);
	else
		text_printf(text, "EVD_%" PRIu64, type);
}

static void print_event_trace(const struct perf_sample *sample, struct text *text)
{
	text_string(text, " cfe: ");
	print_event_name(part_at(sample, 0), text);
	print_parts(sample, text);
	for (size_t i = 0; i < value_count(sample); i += 2) {
		text_char(text, ' ');
		print_value_name(value_at(sample, i), text);
		text_printf(text, ": %#" PRIx64, value_at(sample, i + 1));
	}
}

void payload_text(const struct perf_sample *sample, struct text *text)
{
	uint64_t kind = sample->event->attr.config;
	size_t start = text->size;

	if (kind == PAYLOAD_CBR) {
		print_frequency(sample, text);
	} else if (kind == PAYLOAD_EVENT_TRACE) {
		print_event_trace(sample, text);
	} else if (kind == PAYLOAD_IFLAG) {
		text_printf(text, " IFLAG: %s %s branch", part_at(sample, 0) ? "0->1" : "1->0",
			    part_at(sample, 1) ? "via" : "non");
	} else {
		print_parts(sample, text);
		text_string(text, kind == PAYLOAD_PSB ? "" : " ");
	}
	if (kind == PAYLOAD_PTWRITE) {
		print_as_string(value_at(sample, 0), text);
		text_char(text, ' ');
	}
	text_pad(text, start, -PAYLOAD_WIDTH);
}

static void add_event_trace_json(const struct perf_sample *sample, struct text *text)
{
	text_string(text, ",\"cfe\":\"");
	print_event_name(part_at(sample, 0), text);
	text_string(text, "\",\"evd\":[");
	for (size_t i = 0; i < value_count(sample); i += 2) {
		text_string(text, i ? ",{\"type\":\"" : "{\"type\":\"");
		print_value_name(value_at(sample, i), text);
		text_printf(text, "\",\"value\":\"0x%" PRIx64 "\"}", value_at(sample, i + 1));
	}
	text_char(text, ']');
}

void payload_json(const struct perf_sample *sample, struct text *text)
{
	const struct part *first = parts[sample->event->attr.config];

	for (const struct part *part = first; part->key; part++) {
		uint64_t value = part_at(sample, part - first);
		text_printf(text, "%c\"%s\":", part == first ? '{' : ',', part->key);
		if (part->bits == 1)
			text_string(text, value ? "true" : "false");
		else
			text_printf(text, part->bits == 64 ? "\"0x%" PRIx64 "\"" : "%" PRIu64,
				    value);
	}
	if (sample->event->attr.config == PAYLOAD_EVENT_TRACE)
		add_event_trace_json(sample, text);
	text_char(text, '}');
}
