/* Writes perf.data as it goes, in file or pipe form.
 *
 * The first failure is remembered and makes later calls do nothing, so a caller writes freely and
 * checks with perf_writer_check(), perf_writer_flush() or perf_writer_finish(). A file is readable
 * up to the last flush even if it is never finished. */
#ifndef PERFDATA_WRITER_H
#define PERFDATA_WRITER_H

#include "base/output.h"
#include "perfdata/record.h"

enum perf_form { PERF_FORM_FILE, PERF_FORM_PIPE };

struct perf_writer;

/* Starts a recording of @count events; their `index` and `attr.size` are ignored. @output is
 * empty, can seek if @form is PERF_FORM_FILE, and outlives the writer. */
int perf_writer_open(struct output *output, enum perf_form form, const struct perf_event *events,
		     size_t count, struct hind_error *err, struct perf_writer **out);
void perf_writer_close(struct perf_writer *writer);

static inline void perf_writer_close_at_scope_end(struct perf_writer **writer)
{
	perf_writer_close(*writer);
}

#define AUTO_PERF_WRITER AUTO(perf_writer_close_at_scope_end)

enum { PERF_HIGHEST_COMPRESSION = 22 };

/* From now on, compresses the kernel's records at this @level of zstd, as perf record -z does. The
 * format has no way to compress a trace. Level 0 does nothing. */
void perf_writer_compress(struct perf_writer *writer, unsigned level);

int perf_writer_check(const struct perf_writer *writer, struct hind_error *err);
/* The bytes that it has taken so far, less what compression has saved. */
uint64_t perf_writer_size(const struct perf_writer *writer);
int perf_writer_flush(struct perf_writer *writer, struct hind_error *err);
/* Writes the features; only perf_writer_close() may follow. After a failed write, it gives up
 * enough of the file's end to make room for them, and still fails. */
int perf_writer_finish(struct perf_writer *writer, struct hind_error *err);

/* Whole records, headers included, as the kernel or a cursor gave them. Not for AUXTRACE. */
void perf_write_records(struct perf_writer *writer, const void *records, size_t size);
/* In the layout of sample->event. */
void perf_write_sample(struct perf_writer *writer, const struct perf_sample *sample);

/* Who reports a kernel record. The event gives the layout of the record's trailer, and its first
 * id stands in for an `id` of 0. */
struct perf_origin {
	const struct perf_event *event;
	struct perf_sample_id id;
};

/* Any kernel record. @body is padded to 8 bytes. */
void perf_write_sideband(struct perf_writer *writer, const struct perf_origin *origin,
			 enum record_type type, uint16_t misc, const void *body, size_t size);
/* An MMAP2. @cpumode is MISC_USER or MISC_KERNEL. */
void perf_write_mmap(struct perf_writer *writer, const struct perf_origin *origin, uint16_t cpumode,
		     const struct perf_mmap *map);
/* The same with the trailer that the kernel gave it. */
void perf_rewrite_mmap(struct perf_writer *writer, uint16_t cpumode, const struct perf_mmap *map,
		       const void *trailer, size_t trailer_size);
void perf_write_comm(struct perf_writer *writer, const struct perf_origin *origin,
		     const struct perf_comm *comm);
/* @type is RECORD_FORK or RECORD_EXIT. */
void perf_write_task(struct perf_writer *writer, const struct perf_origin *origin,
		     enum record_type type, const struct perf_task *task);
/* @type is RECORD_SWITCH or RECORD_SWITCH_CPU_WIDE. */
void perf_write_switch(struct perf_writer *writer, const struct perf_origin *origin,
		       enum record_type type, const struct perf_switch *change);
/* Says that the kernel has @size bytes of @code at @address from now on. */
void perf_write_kernel_code(struct perf_writer *writer, const struct perf_origin *origin,
			    uint64_t address, const uint8_t *code, size_t size);
/* For the thread in @origin. */
void perf_write_itrace_start(struct perf_writer *writer, const struct perf_origin *origin);
void perf_write_aux(struct perf_writer *writer, const struct perf_origin *origin,
		    const struct perf_aux *aux);

/* Any record from RECORD_FIRST_USER_TYPE on that has no payload after it. */
void perf_write_user_record(struct perf_writer *writer, enum record_type type, uint16_t misc,
			    const void *body, size_t size);
void perf_write_finished_round(struct perf_writer *writer);
void perf_write_time_conv(struct perf_writer *writer, const struct perf_time_conv *conv);
void perf_write_id_index(struct perf_writer *writer, const struct perf_id_place *places,
			 size_t count);
void perf_write_auxtrace_info(struct perf_writer *writer, enum auxtrace_type type,
			      const uint64_t *words, size_t count);
/* The record and trace->size bytes of trace, padded with zeros to 8 bytes. */
void perf_write_auxtrace(struct perf_writer *writer, const struct perf_auxtrace *trace,
			 const void *bytes);

/* Features. A file takes them at any time, and the last value counts. A pipe carries them where
 * they are set, so set them before the records that need them. The writer makes
 * FEATURE_EVENT_DESC and FEATURE_AUXTRACE itself. */

/* The bytes as in a file. This is also the way to set FEATURE_TRACING_DATA. */
void perf_write_feature(struct perf_writer *writer, enum perf_feature feature, const void *bytes,
			size_t size);
/* FEATURE_HOSTNAME, OSRELEASE, VERSION, ARCH, CPUDESC or CPUID. */
void perf_write_string_feature(struct perf_writer *writer, enum perf_feature feature,
			       const char *value);
void perf_write_cpu_counts(struct perf_writer *writer, uint32_t available, uint32_t online);
/* @words ends with NULL. */
void perf_write_command_line(struct perf_writer *writer, const char *const *words);
void perf_write_pmus(struct perf_writer *writer, const struct perf_pmu *pmus, size_t count);
void perf_write_groups(struct perf_writer *writer, const struct perf_group *groups, size_t count);
/* FEATURE_CPU_PMU_CAPS, from @count strings: a name, its value, the next name... */
void perf_write_cpu_capabilities(struct perf_writer *writer, const char *const *strings,
				 size_t count);
/* Adds one. */
void perf_write_build_id(struct perf_writer *writer, const struct perf_file_build_id *file);

#endif
