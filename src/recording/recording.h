/* A recording with all that is needed to decode it. It does not change once it is open. */
#ifndef RECORDING_RECORDING_H
#define RECORDING_RECORDING_H

#include "base/progress.h"
#include "flow/traits.h"
#include "recording/chunks.h"
#include "recording/filter.h"
#include "spe/setup.h"
#include "system/system.h"

enum raw_format { RAW_GUESS, RAW_PT, RAW_SPE };

struct recording_options {
	const char *path;
	bool raw; /* the file is a bare PT stream or SPE buffer */
	enum raw_format raw_format;
	/* For a raw stream: the programs that it ran, each as ELF or ELF:BASE. */
	const char *const *images;
	size_t image_count;
	/* In place of the recorded ones, or NULL. */
	const char *address_filter; /* must outlive the recording */
	const char *cpu_model;
	struct image_search search;
	bool timeless; /* ignore the trace's times */
	unsigned jobs; /* 0 for one a processor */
};

struct recording {
	const char *name;	/* for messages */
	struct perf_file *file; /* NULL for a raw stream */
	struct image_set *images;
	struct system *system;
	unsigned jobs;
	perf_changes changes; /* those of the options' `search` */

	bool has_flow, has_spe; /* a trace of the control flow, or one of Arm SPE; the rest is empty
				   without either */
	struct trace_traits trace;
	struct pt_setup *pt; /* the decoder's own */
	struct spe_setup spe;
	struct streams streams;
	chunk_list chunks; /* of PT */
	struct aux_buffer raw;

	/* Only in one that stands for several, and has no file: see profile/sum/sum.h. */
	struct recording_sum *sum;
	const struct recording *first;	  /* of those; without its images and system */
	const struct hind_error *skipped; /* or NULL */
};

/* Whose header and streams say how it was recorded. */
static inline const struct recording *recording_or_first(const struct recording *recording)
{
	return recording->first ? recording->first : recording;
}

/* For what reads records or trace. Fails if it stands for several. */
int recording_refuse_several(const struct recording *recording, struct hind_error *err);

int recording_open(const struct recording_options *options, struct hind_error *err,
		   struct recording **out);
/* Accepts NULL. */
void recording_close(struct recording *recording);

/* NULL for a raw stream. */
const struct perf_header *recording_header(const struct recording *recording);
/* filter_init() for this recording. If it does not say when its samples begin and end, shares of
 * time are shares of its trace. */
int recording_filter(const struct recording *recording, const struct filter_spec *spec,
		     struct hind_error *err, struct filter *out);
/* The first thing found cut short or damaged, or NULL. */
const struct hind_error *recording_damage(const struct recording *recording);
/* Whether `record --emulate` made it, so that its clock is virtual. */
bool recording_is_emulated(const struct recording *recording);
/* What a software recorder adds to its CPU description if some program or thread ran untraced. */
#define PARTLY_UNTRACED ", partly untraced"
bool recording_is_partly_untraced(const struct recording *recording);
/* Whether it has several threads whose clocks are their own, so that their order is not real. */
bool recording_has_unreal_order(const struct recording *recording);

#define UNREAL_ORDER_NOTE \
	"each emulated thread has a clock of its own, so the order between threads is not real"

static inline void recording_close_at_scope_end(struct recording **recording)
{
	recording_close(*recording);
}

#define AUTO_RECORDING AUTO(recording_close_at_scope_end)

#endif
