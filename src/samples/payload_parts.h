/* Takes apart the raw data of a PTWRITE, a power event or the like. */
#ifndef SAMPLES_PAYLOAD_PARTS_H
#define SAMPLES_PAYLOAD_PARTS_H

#include "perfdata/sample.h"
#include "samples/payloads.h"

/* False for a sample of any other event, or one whose raw data is too short. The rest need it. */
bool has_payload(const struct perf_sample *sample);

size_t payload_value_count(const struct perf_sample *sample);
uint64_t payload_value(const struct perf_sample *sample, size_t index);

/* A few bits of a payload's word or first value. */
struct payload_part {
	const char *label, *key; /* in the text of `script`, where it may be NULL, and in JSON */
	bool in_value, is_hex;
	uint8_t shift, bits;
};

/* The list ends with one that has no key. */
const struct payload_part *payload_parts(const struct perf_sample *sample);
uint64_t payload_read(const struct perf_sample *sample, const struct payload_part *part);
/* The part with this @key, or 0. */
uint64_t payload_get(const struct perf_sample *sample, const char *key);

struct payload_frequency {
	uint64_t ratio, nominal_ratio; /* the second is 0 if it is not known */
	uint64_t mhz, percent;	       /* rounded as in perf */
};

/* For PAYLOAD_CBR. */
struct payload_frequency payload_frequency(const struct perf_sample *sample);

#endif
