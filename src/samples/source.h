/* A recording as one row of samples and records, in the order of perf script. Samples made from a
 * hardware trace look like recorded ones, so that a reader need not know where they came from. */
#ifndef SAMPLES_SOURCE_H
#define SAMPLES_SOURCE_H

#include "decode/tally.h"
#include "perfdata/record.h"
#include "recording/filter.h"
#include "samples/chains/chains.h"
#include "samples/events.h"
#include "samples/itrace.h"

/* What a trace tells of a sample, and a file has no place for. All zero if it tells nothing. */
struct sample_detail {
	uint32_t flags; /* enum branch_flag */
	uint32_t depth; /* of its thread's calls, after the sample's own call or return */
	const uint8_t *code;
	uint8_t code_size;	       /* how many bytes can be read there; may be 0 */
	uint8_t code_mode;	       /* enum code_mode */
	uint64_t instructions, cycles; /* since its event's last sample that had them */
	/* These two are for a branch of a PT trace. */
	const struct stream *stream;
	uint64_t executed; /* its thread's instructions since the last such sample, exactly */
};

enum item_kind {
	ITEM_SAMPLE,
	ITEM_RECORD, /* any other record of the file */
	ITEM_ERROR,  /* a gap in the trace */
};

/* Valid until the next one. */
struct item {
	enum item_kind kind;
	const struct perf_record *record; /* NULL for what was made from a trace */
	struct perf_sample sample;	  /* its event is one of the source's */
	struct sample_detail detail;
	struct context context; /* of a sample */
	struct perf_auxtrace_error error;
};

/* What thread @tid was at @record. In file order, that is judged by the record's time. */
struct context record_context(const struct recording *recording, const struct perf_record *record,
			      int32_t tid, bool in_file_order);
/* Makes @item of a record of the file. */
void item_from_record(const struct recording *recording, const struct sample_events *events,
		      const struct perf_record *record, struct item *item);

struct source_options {
	struct itrace itrace;
	bool wants_code, wants_ipc, wants_depth; /* these parts of a sample_detail take time */
	bool in_file_order; /* unless a trace is decoded; see record_context() */
	/* Lets the source leave out trace that has no sample for it. The reader still has to apply
	 * it to each sample. May be NULL. */
	const struct filter *filter;
	struct progress progress;
	struct chain_options chains;
};

/* Each kind of trace embeds this at the start of its own structure. */
struct sample_source {
	struct sample_events events;
	/* 1 and the next item, 0 at the end, or a failure. */
	int (*next)(struct sample_source *source, struct hind_error *err, const struct item **out);
	/* After the last item: adds what was decoded to @tally. May be NULL. */
	int (*tally)(struct sample_source *source, struct hind_error *err, struct tally *tally);
	/* Releases all but `events` and the structure itself. */
	void (*close)(struct sample_source *source);
};

/* Picks the source that suits @recording. It and the filter must outlive the source. */
int sample_source_open(const struct recording *recording, const struct source_options *options,
		       struct hind_error *err, struct sample_source **out);
/* After the last item. Also fails if a symbol table could not be loaded for lack of memory. */
int sample_source_finish(struct sample_source *source, const struct recording *recording,
			 struct hind_error *err, struct tally *tally);
/* Accepts NULL. */
void sample_source_close(struct sample_source *source);

static inline void sample_source_close_at_scope_end(struct sample_source **source)
{
	sample_source_close(*source);
}

#define AUTO_SAMPLE_SOURCE AUTO(sample_source_close_at_scope_end)

#endif
