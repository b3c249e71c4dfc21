#include "decode/tally.h"

static bool add_to_thread(struct tally *tally, size_t index, struct thread_tally part)
{
	if (!vec_extend_to(&tally->threads, index + 1))
		return false;

	struct thread_tally *thread = &tally->threads.items[index];
	thread->instructions += part.instructions;
	thread->branches += part.branches;
	thread->ran |= part.ran;
	tally->instructions += part.instructions;
	tally->branches += part.branches;
	return true;
}

static bool add_to_image(struct tally *tally, size_t index, uint64_t gaps)
{
	if (!vec_extend_to(&tally->gaps_by_image, index + 1))
		return false;
	tally->gaps_by_image.items[index] += gaps;
	return true;
}

static void add_time(struct tally *tally, uint64_t time)
{
	if (time && (!tally->first_time || time < tally->first_time))
		tally->first_time = time;
	tally->last_time = max_u64(tally->last_time, time);
}

static bool add_gap(struct tally *tally, const struct trail_event *event)
{
	tally->gaps[event->gap.cause]++;
	tally->overflow_ticks += event->gap.ticks;
	if (event->gap.cause != GAP_NO_CODE)
		return true;
	tally->guest_gaps += event->gap.in_guest;
	tally->unmapped_gaps += !event->gap.mapping && !event->gap.in_guest;
	return !event->gap.mapping ||
	       add_to_image(tally, image_describe(event->gap.mapping->image)->index, 1);
}

int tally_add_trail(struct tally *tally, const struct trail *trail, struct hind_error *err)
{
	tally->lost_bytes += trail->skipped_bytes;
	tally->time_reversals += trail->time_reversals;
	vec_for_each(pause, &trail->pauses)
		pause_times_add(&tally->paused, pause->times);
	for (size_t i = 1; i < trail->events.count; i++) {
		const struct trail_event *event = &trail->events.items[i], *before = event - 1;
		struct thread_tally part = {
			.instructions = event->instructions - before->instructions,
			.branches = event->branches - before->branches,
		};
		bool starts =
			before->kind == TRAIL_BRANCH && (before->branch.flags & BRANCH_TRACE_BEGIN);

		part.ran = starts || part.instructions || part.branches;
		if ((part.ran && !add_to_thread(tally, before->context.thread->index, part)) ||
		    (event->kind == TRAIL_GAP && !add_gap(tally, event)))
			return fail_memory(err);
		tally->trace_starts += starts;
		if (part.instructions && event->time > before->time)
			tally->traced_ticks += event->time - before->time;
		add_time(tally, event->time);
	}
	return 0;
}

int tally_absorb(struct tally *tally, struct tally *part, struct hind_error *err)
{
	bool fits = true;

	for (size_t i = 0; i < part->threads.count; i++)
		fits &= add_to_thread(tally, i, part->threads.items[i]);
	for (size_t i = 0; i < part->gaps_by_image.count; i++)
		fits &= add_to_image(tally, i, part->gaps_by_image.items[i]);
	for (size_t i = 0; i < GAP_CAUSE_COUNT; i++)
		tally->gaps[i] += part->gaps[i];
	tally->guest_gaps += part->guest_gaps;
	tally->unmapped_gaps += part->unmapped_gaps;
	tally->trace_starts += part->trace_starts;
	tally->time_reversals += part->time_reversals;
	tally->lost_bytes += part->lost_bytes;
	tally->all_bytes += part->all_bytes;
	tally->overflow_ticks += part->overflow_ticks;
	tally->traced_ticks += part->traced_ticks;
	pause_times_add(&tally->paused, part->paused);
	chain_counts_add(&tally->chains, part->chains);
	add_time(tally, part->first_time);
	add_time(tally, part->last_time);
	tally_free(part);
	return fits ? 0 : fail_memory(err);
}

/* Nothing can be followed before a PT stream's first PSB. A snapshot, a sample or a raw stream
 * starts anywhere, so there that is no loss. */
static void add_unsynced_start(struct tally *tally, const struct recording *recording,
			       const struct stream *stream, uint64_t first_psb)
{
	const struct streams *streams = &recording->streams;
	if (!recording->file || !recording->has_flow || recording->trace.is_snapshot ||
	    first_psb < recording->trace.sync_size ||
	    stream_extent_at(streams, stream, 0)->buffer->is_sample)
		return;

	tally->lost_bytes += first_psb;
	/* A later stream of a queue starts at a loss that has been counted. */
	tally->gaps[GAP_LOST_DATA] +=
		stream == streams->list.items || stream[-1].queue != stream->queue;
}

void tally_add_recording(struct tally *tally, const struct recording *recording)
{
	const chunk_list *chunks = &recording->chunks;
	size_t next = 0;

	tally->all_bytes = recording->streams.size;
	vec_for_each(stream, &recording->streams.list) {
		tally->gaps[GAP_LOST_DATA] += stream->lost_before > 0;
		tally->lost_bytes += stream->lost_before;
		tally->all_bytes += stream->lost_before;

		uint64_t first_psb = stream->size;
		for (; next < chunks->count && chunks->items[next].stream == stream; next++)
			first_psb = min_u64(first_psb, chunks->items[next].part.start);
		add_unsynced_start(tally, recording, stream, first_psb);
	}
	if (recording->file && (recording->has_flow || recording->has_spe))
		tally->gaps[GAP_LOST_DATA] += perf_file_aux(recording->file)->losses.count;
}

void tally_free(struct tally *tally)
{
	vec_free(&tally->threads);
	vec_free(&tally->gaps_by_image);
	*tally = (struct tally){ 0 };
}

static int visit_trail(void *context, unsigned worker, const struct chunk *chunk,
		       const struct trail *trail, struct hind_error *err)
{
	(void)chunk;
	return tally_add_trail((struct tally *)context + worker, trail, err);
}

int tally_recording(const struct recording *recording, struct progress progress,
		    struct hind_error *err, struct tally *out)
{
	AUTO(decoder_deinit) struct decoder decoder = { 0 };
	TRY(decoder_init(&decoder, recording, NULL, (struct trail_wants){ .common_mappings = true },
			 err));
	AUTO_FREE struct tally *parts = calloc(decoder.worker_count, sizeof(*parts));
	if (!parts)
		return fail_memory(err);

	int status = decoder_visit_all(&decoder, visit_trail, parts, progress, err);
	for (unsigned i = 0; i < decoder.worker_count; i++) {
		if (!status)
			status = tally_absorb(out, &parts[i], err);
		tally_free(&parts[i]);
	}
	tally_add_recording(out, recording);
	return status;
}

uint64_t tally_gap_count(const struct tally *tally)
{
	uint64_t count = 0;
	for (size_t i = 0; i < GAP_CAUSE_COUNT; i++)
		count += tally->gaps[i];
	return count;
}

static double share_of(uint64_t part, uint64_t whole)
{
	return part ? (double)part / (double)max_u64(part, whole) : 0;
}

double tally_lost_share(const struct tally *tally)
{
	double kept = (1 - share_of(tally->lost_bytes, tally->all_bytes)) *
		      (1 - share_of(tally->overflow_ticks, tally->traced_ticks));
	return 1 - kept;
}
