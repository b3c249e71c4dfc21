/* perf's events for what a trace reports besides the flow, and the raw data of their samples. */
#ifndef SAMPLES_PAYLOADS_H
#define SAMPLES_PAYLOADS_H

#include "base/core.h"

/* Their attr type. */
#define EVENT_SYNTHESIZED 0x80000000U

/* Their attr config. The raw data is a word of 32 bits and then values of 64; the comments give
 * both in that order. */
enum payload_kind {
	PAYLOAD_PTWRITE,     /* 1 if the IP is exact; the operand */
	PAYLOAD_MWAIT,	     /* 0; as in the packet */
	PAYLOAD_PWRE,	     /* 0; as in the packet */
	PAYLOAD_EXSTOP,	     /* 1 if the IP is exact */
	PAYLOAD_PWRX,	     /* 0; as in the packet */
	PAYLOAD_CBR,	     /* the ratio, and the nominal one from bit 16; kHz */
	PAYLOAD_PSB,	     /* 0; its offset in the trace */
	PAYLOAD_EVENT_TRACE, /* see EVENT_TRACE_*; the type and the value of each EVD */
	PAYLOAD_IFLAG,	     /* IFLAG_*; the target of the branch */
	PAYLOAD_KINDS,
};

enum { CBR_NOMINAL_SHIFT = 16, IFLAG_ON = 1, IFLAG_BY_BRANCH = 2 };
enum {
	EVENT_TRACE_TYPE_MASK = 0x1f,
	EVENT_TRACE_EXACT_IP = 0x80,
	EVENT_TRACE_VECTOR_SHIFT = 8,
	EVENT_TRACE_COUNT_SHIFT = 16,
	EVENT_TRACE_MOST_VALUES = 64,
};

struct payload {
	uint32_t padding; /* the raw data starts after it */
	uint32_t word;
	uint64_t values[2 * EVENT_TRACE_MOST_VALUES];
};

static inline size_t payload_size(size_t value_count)
{
	return sizeof(uint32_t) + value_count * sizeof(uint64_t);
}

#endif
