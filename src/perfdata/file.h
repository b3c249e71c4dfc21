/* An open recording. Opening reads it through once, without its trace data, so all that it says
 * about itself is known at once. It is immutable after that: any number of threads may use it. */
#ifndef PERFDATA_FILE_H
#define PERFDATA_FILE_H

#include "base/input.h"
#include "perfdata/header.h"

struct open_archive;
struct perf_file;

/* @path is a file, a FIFO, a directory that perf record made, an archive, a compressed file, or "-"
 * for standard input. What cannot seek is first copied to an unnamed file in $TMPDIR. A damaged
 * recording opens if its events can be read: see perf_file_damage(). */
int perf_file_open(const char *path, struct hind_error *err, struct perf_file **out);

struct perf_open_options {
	unsigned workers;     /* that check samples, and have ended when the file is open */
	perf_changes changes; /* of the perf whose names and text are wanted */
};

int perf_file_open_with(const char *path, struct perf_open_options options, struct hind_error *err,
			struct perf_file **out);
void perf_file_close(struct perf_file *file);

perf_changes perf_file_changes(const struct perf_file *file);
/* For messages: the path, or "standard input". For an archive, what was packed into it. */
const char *perf_file_name(const struct perf_file *file);
/* The folder with the copies of kcore, kallsyms and modules made by --kcore, or NULL. */
const char *perf_file_kcore_directory(const struct perf_file *file);
/* When it was last written, in seconds since 1970. */
uint64_t perf_file_time(const struct perf_file *file);
/* The archive of ours that it came in, or NULL. */
const struct open_archive *perf_file_archive(const struct perf_file *file);
/* An archive that holds a part of perf's build id cache, or NULL. */
const struct open_archive *perf_file_packed_cache(const struct perf_file *file);
/* The files that it is read from. Any after the first are a directory's data.N. */
size_t perf_file_part_count(const struct perf_file *file);
struct input perf_file_part(const struct perf_file *file, size_t index);

const struct perf_header *perf_file_header(const struct perf_file *file);
/* The event that has this id, or NULL. */
const struct perf_event *perf_file_event_by_id(const struct perf_file *file, uint64_t id);
/* By its LOST_SAMPLES records, without those that a BPF filter was asked to drop. */
uint64_t perf_file_lost_samples(const struct perf_file *file);
/* How many records of a type below RECORD_TYPE_COUNT a cursor will give. */
uint64_t perf_file_record_count(const struct perf_file *file, enum record_type type);
/* The sum of those. */
uint64_t perf_file_record_total(const struct perf_file *file);

/* The first thing found cut short or damaged, or NULL. Cursors give all that is readable, and do
 * not report it again. */
const struct hind_error *perf_file_damage(const struct perf_file *file);

#endif
