/* The inside of a struct perf_file, and the steps that fill it in. For this folder only. */
#ifndef PERFDATA_INTERNAL_H
#define PERFDATA_INTERNAL_H

#include "archive/reader.h"
#include "base/arena.h"
#include "base/input.h"
#include "base/table.h"
#include "perfdata/aux.h"
#include "perfdata/deaths.h"
#include "perfdata/record.h"

/* The start of a sample that has a copy of a stack: its header, and who, when and where. That is
 * all that putting it in order needs, and a hundredth of it. */
struct sample_head {
	uint64_t offset;
	uint64_t words[10];
};

typedef VEC(struct sample_head) sample_heads;

/* One file of the recording. Only a directory has several. */
struct perf_part {
	const char *name;
	int fd;
	uint64_t size;
	uint64_t begin, end; /* of its records */
	sample_heads heads;  /* in order, as far as a budget goes */
};

/* Samples in a row that tell of no thread but those of the samples just before them. */
struct plain_samples {
	uint64_t offset, size, records;
};

struct perf_file {
	const char *name;
	const char *kcore_directory;
	uint64_t time;
	perf_changes changes;
	struct open_archive *archive; /* or NULL */
	struct open_archive *cache;   /* the one that was named, if the recording is beside it */
	VEC(struct perf_part) parts;
	struct perf_header header;
	bool has_thread_files; /* the header has FEATURE_DIR_FORMAT */
	uint64_t header_bytes; /* read into `arena` so far */
	uint64_t feature_offsets[FEATURE_BITS];
	struct table events_by_id;
	struct table tracepoint_names; /* by config */
	struct aux_index aux;
	int inflated_aux_fd; /* the AUX payloads of compressed samples, or -1 */
	uint64_t record_counts[RECORD_TYPE_COUNT];
	uint64_t lost_samples;
	VEC(struct death) deaths;
	bool needs_sorting; /* else its records are stored in PERF_TIME_ORDER */
	VEC(struct plain_samples) plain_samples; /* of use only without `needs_sorting` */
	struct hind_error damage;
	struct arena arena;
};

/* source.c: the files themselves. */

/* Opens part 0. */
int perf_source_open(struct perf_file *file, const char *path, struct hind_error *err);
/* Adds the files data.N beside it. */
int perf_source_open_thread_files(struct perf_file *file, struct hind_error *err);

/* damage.c */

enum perf_damage { DAMAGE_CUT_SHORT, DAMAGE_BAD_BYTES, DAMAGE_UNFINISHED };

/* Keeps only the first. @damage may be NULL. */
void perf_damage_note(struct hind_error *damage, enum perf_damage kind, const char *name,
		      uint64_t offset, const char *format, ...) PRINTF_LIKE(5);

/* header.c: finds the events, the bytes of each feature, and the records of part 0. */
int perf_header_read(struct perf_file *file, struct hind_error *err);

/* event.c */

enum { PERF_ATTR_MIN_SIZE = 64 };

int perf_event_add(struct perf_file *file, struct span attr, struct span ids,
		   struct hind_error *err);
/* The event that a kernel record belongs to, or NULL for a sample with an unknown id. */
const struct perf_event *perf_event_of_record(const struct perf_file *file,
					      const struct perf_record *record);

/* event_name.c: gives the name that perf would to each event that has none. */
int perf_event_derive_names(struct perf_file *file, struct hind_error *err);

/* features.c */

int perf_features_parse(struct perf_file *file, struct hind_error *err);
/* @body follows the header of a BUILD_ID record, or of an entry in FEATURE_BUILD_ID. */
int perf_features_add_build_id(struct perf_file *file, uint16_t misc, struct span body,
			       struct hind_error *err);

/* scan.c: reads every record, for the rest of the header, the AUX index and damage. */
int perf_scan(struct perf_file *file, unsigned workers, struct hind_error *err);

#endif
