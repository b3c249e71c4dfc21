/* Spells out perf.data byte by byte, in forms that our writer never makes. */
#ifndef TESTS_SUPPORT_FORGE_H
#define TESTS_SUPPORT_FORGE_H

#include "base/text.h"
#include "perfdata/cursor.h"
#include "support/test.h"

struct forge {
	bool big_endian;
	struct text text;
	size_t record_start;
};

void forge_free(struct forge *forge);
#define AUTO_FORGE AUTO(forge_free)

/* Each character of @layout takes one argument: 1, 2 and 4 an int of so many bytes, 8 a uint64_t,
 * s a string to pad to 8 bytes, and S one that also has its length first. */
void forge_put(struct forge *forge, const char *layout, ...);
void forge_begin(struct forge *forge, uint32_t type, uint16_t misc);
void forge_end(struct forge *forge);
#define forge_record(forge, type, misc, ...) \
	(forge_begin(forge, type, misc), forge_put(forge, __VA_ARGS__), forge_end(forge))

#define U64(value) ((uint64_t)(value))

/* A recording has two events. The first is cycles:up with ids 11 and 12. The second has type 8,
 * id 21 and SAMPLE_AUX. Both have IDENTIFIER, IP, TID, TIME and CPU. */
enum { FORGE_CYCLES_ID = 12, FORGE_TRACE_ID = 21 };

/* These are for thread 101 of process 100, on CPU 3. The first also ends the record. */
void forge_trailer(struct forge *forge, uint64_t time);
void forge_sample(struct forge *forge, uint64_t ip, uint64_t time);
void forge_aux_sample(struct forge *forge, uint64_t time, const char *eight_bytes);

/* Appends @records as one zstd stream, in records of @type that hold @piece bytes of it each. */
void forge_compressed(struct forge *forge, const struct forge *records, uint32_t type,
		      size_t piece);

struct forge_form {
	bool pipe;
	bool narrow;	    /* written by a 32-bit machine */
	bool killed;	    /* the header was never finished */
	bool directory;	    /* the header of one */
	bool untimed;	    /* without sample_id_all */
	uint32_t attr_size; /* 0 means 128 */
};

/* Writes @records, with the events and some features, to a scratch file. Returns its path. */
const char *forge_file(const char *name, const struct forge *records, struct forge_form form);

/* Fails the test if it does not open. */
struct perf_file *open_perf_file(const char *path);
/* Each record: "NAME ", or for a sample its IP in hex. */
const char *list_records(const struct perf_file *file, enum perf_order order);

#endif
