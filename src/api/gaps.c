#include "api/flow.h"
#include "samples/spe/samples.h"

#define SAME_CAUSE(name) \
	_Static_assert((int)HIND_GAP_##name == (int)GAP_##name, "causes are passed on as they are")
SAME_CAUSE(BAD_PACKET);
SAME_CAUSE(NO_CODE);
SAME_CAUSE(MISMATCH);
SAME_CAUSE(OVERFLOW);
SAME_CAUSE(LOST_DATA);
SAME_CAUSE(ENDLESS_LOOP);

struct gaps {
	const struct request *request;
	struct feed *feed;
	struct merge *merge;	/* for Intel PT */
	struct spe_reader *spe; /* for anything else */
	struct tally tally;
};

static int open_gaps(void *reader, const struct request *request, struct hind_error *err)
{
	struct gaps *gaps = reader;

	gaps->request = request;
	if (request->recording->has_flow)
		return merge_open_for(request, (struct merge_options){ .orders_gaps = true }, false,
				      err, &gaps->feed, &gaps->merge);
	struct spe_reader_options reading = { .progress = handle_progress(request->handle),
					      .tally = &gaps->tally,
					      .filter = &request->filter };
	return spe_reader_open(request->recording, reading, err, &gaps->spe);
}

static void close_gaps(void *reader)
{
	struct gaps *gaps = reader;

	merge_close(gaps->merge);
	feed_close(gaps->feed);
	spe_reader_close(gaps->spe);
	tally_free(&gaps->tally);
}

/* In these, a cause of 0 is no gap. */

static struct hind_gap gap_of_error(struct perf_auxtrace_error error)
{
	return (struct hind_gap){ .time = error.time,
				  .ip = error.ip,
				  .pid = error.pid,
				  .tid = error.tid,
				  .cpu = error.cpu,
				  .cause = error.code };
}

static struct hind_gap gap_of_record(const struct perf_record *record)
{
	const struct perf_sample_id *id = &record->id;

	if (record->type == RECORD_AUXTRACE_ERROR)
		return gap_of_error(perf_record_auxtrace_error(record));
	if (record->type == RECORD_AUX && (perf_record_aux(record).flags & AUX_FLAG_TRUNCATED))
		return (struct hind_gap){ .time = id->time,
					  .ip = 0,
					  .pid = id->pid,
					  .tid = id->tid,
					  .cpu = id->cpu,
					  .cause = GAP_LOST_DATA };
	return (struct hind_gap){ 0 };
}

static struct hind_gap gap_of_event(const struct trace_traits *traits, const struct merged *merged)
{
	const struct trail_event *event = merged->event;
	const struct chunk *chunk = merged->decoded->chunk;
	struct hind_gap gap = { .time = trace_sample_time(traits, merged->time),
				.ip = event->ip,
				.pid = event->context.thread->pid,
				.tid = event->context.thread->tid,
				.cpu = chunk->part.cpu };

	if (event->kind == TRAIL_GAP)
		gap.cause = event->gap.cause;
	if (event->kind == TRAIL_BREAK && chunk->stream->lost_before)
		gap.cause = GAP_LOST_DATA;
	return gap;
}

static int step_in_pt(struct gaps *gaps, struct hind_error *err, struct hind_gap *out)
{
	struct merged merged;
	int status = merge_next(gaps->merge, err, &merged);

	if (status > 0 && merged.kind == MERGED_RECORD)
		*out = gap_of_record(merged.record);
	else if (status > 0 && merged.kind == MERGED_EVENT)
		*out = gap_of_event(&gaps->request->recording->trace, &merged);
	return status;
}

static int step_in_spe(struct gaps *gaps, struct hind_error *err, struct hind_gap *out)
{
	struct spe_item item;
	int status = spe_reader_next(gaps->spe, err, &item);

	if (status > 0 && item.kind == SPE_ITEM_RECORD)
		*out = gap_of_record(item.record);
	else if (status > 0 && item.kind == SPE_ITEM_DAMAGE)
		*out = gap_of_error(spe_damage_error(item.operation));
	return status;
}

static ptrdiff_t read_gap(void *reader, void *items, size_t count, struct hind_error *err)
{
	(void)count;
	struct gaps *gaps = reader;
	struct hind_gap *gap = items;
	int status;

	do {
		*gap = (struct hind_gap){ 0 };
		status = gaps->merge ? step_in_pt(gaps, err, gap) : step_in_spe(gaps, err, gap);
	} while (status > 0 && (!gap->cause || gap->time < gaps->request->start));
	return status;
}

static bool passes(const struct request *request, const void *item)
{
	const struct hind_gap *gap = item;
	return request_accepts(request, gap->time, gap->tid, gap->cpu);
}

const struct reader_kind gap_reader = {
	.type = "hind_gap",
	.item_size = sizeof(struct hind_gap),
	.reader_size = sizeof(struct gaps),
	.passes = passes,
	.open = open_gaps,
	.read = read_gap,
	.close = close_gaps,
};
