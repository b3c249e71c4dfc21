/* One structure for recorded and synthesized samples, and its form in a file. */
#ifndef PERFDATA_SAMPLE_H
#define PERFDATA_SAMPLE_H

#include "perfdata/header.h"

/* Who, when and where: the trailer of a kernel record, or the same fields of a sample. */
struct perf_sample_id {
	int32_t pid, tid, cpu; /* -1 if not recorded */
	uint64_t time;	       /* 0 if not recorded */
	uint64_t id, stream_id;
};

struct perf_read_value {
	uint64_t value, id, lost;
};

struct perf_registers {
	uint64_t abi;		/* 0 if there are no values, 1 for 32 bits, 2 for 64 */
	uint64_t mask;		/* the attr's, or 0 if there are no values */
	const uint64_t *values; /* one for each bit of `mask`, lowest first */
};

/* A field that the event does not record is zero, but pid, tid and cpu are -1, and the period is
 * the attr's. Pointers are borrowed from the record, and are NULL where the count is 0. */
struct perf_sample {
	const struct perf_event *event;
	uint16_t misc;
	int32_t pid, tid, cpu;
	uint64_t ip, time, addr, id, stream_id, period;

	struct {
		uint64_t time_enabled, time_running;
		size_t count;
		struct perf_read_value single; /* without READ_GROUP */
		const uint64_t *group;	       /* with it: use perf_sample_read_value() */
	} read;

	const uint64_t *callchain;
	size_t callchain_count;

	const uint8_t *raw; /* in the writer's byte order */
	size_t raw_size;    /* with the padding that makes it 4 more than a multiple of 8 */

	const struct perf_branch *branches; /* newest first */
	const uint64_t *branch_counters;    /* one for each branch, or NULL */
	size_t branch_count;
	uint64_t branch_hw_index;

	struct perf_registers user_registers, interrupt_registers;

	const uint8_t *stack;
	size_t stack_size;   /* a multiple of 8 */
	uint64_t stack_used; /* how much of that the kernel filled */

	uint64_t weight;
	uint16_t weight2, weight3; /* with SAMPLE_WEIGHT_STRUCT, under which `weight` has 32 bits */
	uint64_t data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;

	const uint8_t *aux;
	size_t aux_size;
};

/* Reads the SAMPLE record at @record, which is aligned to 8 bytes and in our byte order, header
 * included. False if its fields overrun @size. */
MUST_USE bool perf_sample_parse(const struct perf_event *event, const void *record, size_t size,
				struct perf_sample *out);
/* Only who, when and where, which is much faster. */
void perf_sample_peek(const struct perf_event *event, const void *record, size_t size,
		      struct perf_sample_id *out);
/* Turns a big-endian machine's SAMPLE record into ours, in place. False as above. */
MUST_USE bool perf_sample_swap(const struct perf_event *event, void *record, size_t size);

/* @index is below read.count. */
struct perf_read_value perf_sample_read_value(const struct perf_sample *sample, size_t index);

/* A copy that borrows only `event`. Release it with free(). NULL when out of memory. */
struct perf_sample *perf_sample_copy(const struct perf_sample *sample);

/* Writes the whole SAMPLE record in the layout of sample->event, padding raw data, stack and AUX
 * data with zeros. Returns its size, or 0 if that is over @room or RECORD_MAX_SIZE. */
size_t perf_sample_encode(const struct perf_sample *sample, void *record, size_t room);

enum { SAMPLE_ID_MAX_SIZE = 48 };

/* The size of the trailer on this event's other records: 0 without sample_id_all. */
size_t perf_sample_id_size(const struct perf_attr *attr);
/* Writes that trailer and returns its size. */
size_t perf_sample_id_encode(const struct perf_attr *attr, const struct perf_sample_id *id,
			     void *trailer);
struct perf_sample_id perf_sample_id_parse(const struct perf_attr *attr, struct span trailer);

#endif
