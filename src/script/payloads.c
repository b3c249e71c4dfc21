#include "script/payloads.h"

#include <inttypes.h>

enum { PAYLOAD_WIDTH = 34 };

static void print_parts(const struct perf_sample *sample, struct text *text)
{
	for (const struct payload_part *part = payload_parts(sample); part->key; part++)
		if (part->label)
			text_printf(text, part->is_hex ? " %s: %#" PRIx64 : " %s: %" PRIu64,
				    part->label, payload_read(sample, part));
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
	struct payload_frequency now = payload_frequency(sample);

	text_printf(text, " cbr: %2" PRIu64 " freq: %4" PRIu64 " MHz ", now.ratio, now.mhz);
	if (now.nominal_ratio)
		text_printf(text, "(%3" PRIu64 "%%) ", now.percent);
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
	print_event_name(payload_get(sample, "cfe_type"), text);
	print_parts(sample, text);
	for (size_t i = 0; i < payload_value_count(sample); i += 2) {
		text_char(text, ' ');
		print_value_name(payload_value(sample, i), text);
		text_printf(text, ": %#" PRIx64, payload_value(sample, i + 1));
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
		text_printf(text, " IFLAG: %s %s branch",
			    payload_get(sample, "iflag") ? "0->1" : "1->0",
			    payload_get(sample, "by_branch") ? "via" : "non");
	} else {
		print_parts(sample, text);
		text_string(text, kind == PAYLOAD_PSB ? "" : " ");
	}
	if (kind == PAYLOAD_PTWRITE) {
		print_as_string(payload_value(sample, 0), text);
		text_char(text, ' ');
	}
	text_pad(text, start, -PAYLOAD_WIDTH);
}

static void add_event_trace_json(struct json *json, const struct perf_sample *sample)
{
	AUTO_TEXT struct text name = { 0 };

	print_event_name(payload_get(sample, "cfe_type"), &name);
	json_take_text(json, "cfe", &name);
	json_open(json, "evd", '[');
	for (size_t i = 0; i < payload_value_count(sample); i += 2) {
		json_open(json, NULL, '{');
		print_value_name(payload_value(sample, i), &name);
		json_take_text(json, "type", &name);
		json_hex(json, "value", payload_value(sample, i + 1));
		json_close(json, '}');
	}
	json_close(json, ']');
}

void payload_json(struct json *json, const char *key, const struct perf_sample *sample)
{
	json_open(json, key, '{');
	for (const struct payload_part *part = payload_parts(sample); part->key; part++) {
		uint64_t value = payload_read(sample, part);
		if (part->bits == 1)
			json_flag(json, part->key, value);
		else
			(part->bits == 64 ? json_hex : json_number)(json, part->key, value);
	}
	if (sample->event->attr.config == PAYLOAD_EVENT_TRACE)
		add_event_trace_json(json, sample);
	json_close(json, '}');
}
