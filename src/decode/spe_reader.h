/* The SPE records of all CPUs or threads and the recording's own records, in the order in which
 * perf script gives them. Memory does not grow with the trace. */
#ifndef DECODE_SPE_READER_H
#define DECODE_SPE_READER_H

#include "base/thread_pool.h"
#include "decode/tally.h"
#include "perfdata/record.h"
#include "recording/filter.h"
#include "spe/payload.h"

/* Who ran an operation, and where. */
struct spe_origin {
	int32_t cpu, pid, tid; /* -1 if not known */
	struct context context;
	uint32_t queue;	     /* below the recording's queue_count; 0 for an unpacked record */
	uint64_t generation; /* changes, for a queue, whenever the rest may have; never 0 */
};

struct spe_operation {
	struct spe_payload payload;
	struct spe_origin origin;
	uint64_t time;	/* perf's; 0 if the record has no timestamp */
	uint64_t count; /* of the records in its queue, up to and with this one */
};

static inline bool spe_operation_passes(const struct spe_operation *operation,
					const struct filter *filter)
{
	const struct spe_origin *origin = &operation->origin;
	return filter_accepts_time(filter, operation->time) &&
	       filter_accepts_cpu(filter, origin->cpu) &&
	       filter_accepts_thread(filter, origin->pid, origin->tid, origin->context.comm);
}

enum spe_item_kind { SPE_ITEM_OPERATION, SPE_ITEM_DAMAGE, SPE_ITEM_RECORD };

/* Valid until the next one. */
struct spe_item {
	enum spe_item_kind kind;
	/* For damage: what could be read of the broken record, and the time of the one before. */
	const struct spe_operation *operation;
	const struct perf_record *record;
};

struct spe_reader_options {
	/* In a file that inject wrote, give an operation for each SPE record that its samples
	 * carry, in place of those samples. */
	bool unpacks;
	struct progress progress;
	struct tally *tally;	     /* gets the losses */
	const struct filter *filter; /* other CPUs than its own are left unread; may be NULL */
	struct thread_pool *pool;    /* to scan ahead on, or NULL. It must outlive the reader */
	bool drops_bytes;	     /* lets a record's `bytes` be NULL */
};

struct spe_reader;

/* For any recording: one without SPE gives only its own records. */
int spe_reader_open(const struct recording *recording, struct spe_reader_options options,
		    struct hind_error *err, struct spe_reader **out);
/* Accepts NULL. */
void spe_reader_close(struct spe_reader *reader);

/* 1 and the next item, 0 at the end, or a failure. */
int spe_reader_next(struct spe_reader *reader, struct hind_error *err, struct spe_item *out);

static inline void spe_reader_close_at_scope_end(struct spe_reader **reader)
{
	spe_reader_close(*reader);
}

#define AUTO_SPE_READER AUTO(spe_reader_close_at_scope_end)

#endif
