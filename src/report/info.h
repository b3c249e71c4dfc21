/* The `info` command: what a recording says about itself, and what its trace adds up to. */
#ifndef REPORT_INFO_H
#define REPORT_INFO_H

#include "base/text.h"
#include "decode/tally.h"

struct spe_counts {
	uint64_t records, loads, stores, branches;
	uint64_t first_time, last_time; /* 0 without timestamps */
};

/* All zero is an empty one. */
struct sample_counts {
	VEC(uint64_t) by_event, by_thread; /* by index; these may be short */
	uint64_t total;
	struct spe_counts spe;
};

int sample_counts_read(const struct recording *recording, struct hind_error *err,
		       struct sample_counts *out);
void sample_counts_free(struct sample_counts *counts);

struct thread_row {
	const struct thread *thread;
	const char *comm; /* its last */
	uint64_t instructions, branches, samples;
};

typedef VEC(struct thread_row) thread_rows;

/* The threads that ran or were sampled, by pid and tid. False when out of memory. */
bool info_list_threads(const struct recording *recording, const struct tally *tally,
		       const struct sample_counts *samples, thread_rows *out);

/* "intel_pt", another kind of trace, or NULL. */
const char *info_trace_kind(const struct recording *recording);
/* "real", "virtual" or "none". */
const char *info_clock_kind(const struct recording *recording);

void info_header_text(const struct recording *recording, struct text *text);
void info_totals_text(const struct recording *recording, const struct tally *tally,
		      const struct sample_counts *samples, struct text *text);
/* Only the header if @tally and @samples are NULL. */
void info_json(const struct recording *recording, const struct tally *tally,
	       const struct sample_counts *samples, struct text *text);

#endif
