/* Where a recording's trace data is. It is found by reading the records, not from the index at the
 * end of the file, which a killed writer never wrote. */
#ifndef PERFDATA_AUX_H
#define PERFDATA_AUX_H

#include "perfdata/file.h"

/* The payload of an AUXTRACE record, or of a sample with SAMPLE_AUX. Never empty. */
struct aux_buffer {
	int32_t idx;	       /* which ring it came from; for a sample, by ID_INDEX or else -1 */
	int32_t cpu, pid, tid; /* -1 if not known; only a sample has a pid */
	uint64_t offset;       /* in the ring's stream of bytes; 0 for a sample */
	uint64_t reference;    /* the hardware's counter when it was saved; 0 for a sample */
	uint64_t time;	       /* of a sample, else 0 */
	uint64_t size;	       /* what can be read, the writer's padding included */
	bool is_sample;
	uint32_t part; /* these two are as in its struct perf_record */
	uint64_t record_offset;
	int fd; /* these two are for perf_aux_read() */
	uint64_t position;
};

/* An AUX record with AUX_FLAG_TRUNCATED or AUX_FLAG_PARTIAL. */
struct aux_loss {
	int32_t cpu, pid, tid;
	uint64_t time;
	uint64_t offset, size, flags;
};

struct aux_index {
	uint32_t type;			/* enum auxtrace_type, from the first AUXTRACE_INFO */
	uint64_t info_offset;		/* of that record */
	uint64_t collisions;		/* AUX records with AUX_FLAG_COLLISION */
	VEC(uint64_t) words;		/* its private part */
	VEC(struct aux_buffer) buffers; /* these two are in file order */
	VEC(struct aux_loss) losses;
};

const struct aux_index *perf_file_aux(const struct perf_file *file);

/* Reads exactly @size bytes from @start in @buffer. Callable from any thread. */
int perf_aux_read(const struct perf_file *file, const struct aux_buffer *buffer, uint64_t start,
		  void *bytes, size_t size, struct hind_error *err);

#endif
