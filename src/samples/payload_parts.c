#include "samples/payload_parts.h"

enum { MOST_PARTS = 3 };

static const struct payload_part parts[PAYLOAD_KINDS][MOST_PARTS + 1] = {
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

size_t payload_value_count(const struct perf_sample *sample)
{
	uint64_t kind = sample->event->attr.config;
	if (kind == PAYLOAD_EVENT_TRACE)
		return 2 * (size_t)(load_u32(sample->raw) >> EVENT_TRACE_COUNT_SHIFT);
	return kind != PAYLOAD_EXSTOP;
}

bool has_payload(const struct perf_sample *sample)
{
	if (sample->raw_size < payload_size(0))
		return false;
	const struct perf_attr *attr = &sample->event->attr;
	return attr->type == EVENT_SYNTHESIZED && attr->config < PAYLOAD_KINDS &&
	       sample->raw_size >= payload_size(payload_value_count(sample));
}

uint64_t payload_value(const struct perf_sample *sample, size_t index)
{
	return load_u64(sample->raw + payload_size(index));
}

const struct payload_part *payload_parts(const struct perf_sample *sample)
{
	return parts[sample->event->attr.config];
}

uint64_t payload_read(const struct perf_sample *sample, const struct payload_part *part)
{
	uint64_t whole = part->in_value ? payload_value(sample, 0) : load_u32(sample->raw);
	return whole >> part->shift & UINT64_MAX >> (64 - part->bits);
}

uint64_t payload_get(const struct perf_sample *sample, const char *key)
{
	for (const struct payload_part *part = payload_parts(sample); part->key; part++)
		if (strcmp(part->key, key) == 0)
			return payload_read(sample, part);
	return 0;
}

struct payload_frequency payload_frequency(const struct perf_sample *sample)
{
	uint64_t ratio = payload_get(sample, "ratio"),
		 nominal = payload_get(sample, "nominal_ratio");

	return (struct payload_frequency){ .ratio = ratio,
					   .nominal_ratio = nominal,
					   .mhz = (payload_get(sample, "khz") + 500) / 1000,
					   .percent = nominal ? (1000 * ratio / nominal + 5) / 10
							      : 0 };
}
