#include "profile/last/latest_thread.h"

#include "decode/decoder.h"
#include "recording/thread_filter.h"

struct thread_search {
	const struct recording *recording;
	const struct filter *filter;
	int32_t pid;
	uint64_t time, ticks;

	const struct thread *latest;
	uint64_t rank;	  /* of that one: when it last ran, in ticks, plus 1 */
	bool is_in_queue; /* the present queue has given its latest */
};

static bool descends_from_init(const struct thread *thread)
{
	while ((thread = thread->parent) && thread->pid != GUEST_INIT_PID)
		continue;
	return thread;
}

static bool is_wanted(const struct thread_search *search, const struct thread *thread)
{
	return (search->pid == DESCENDANTS_OF_INIT
			? descends_from_init(thread)
			: search->pid < 0 || thread->pid == search->pid) &&
	       filter_accepts_thread_at(search->recording, search->filter, thread, search->time);
}

static int search_trail(void *context, unsigned worker, const struct chunk *chunk,
			const struct trail *trail, struct hind_error *err)
{
	(void)worker, (void)chunk, (void)err;
	struct thread_search *search = context;

	for (const struct trail_event *event = trail->events.items;
	     event < vec_last(&trail->events); event++) {
		const struct thread *thread = event->context.thread;
		if (event[1].instructions == event->instructions || event->time > search->ticks ||
		    !is_wanted(search, thread))
			continue;
		/* An idle or unknown thread is taken only for want of another. */
		uint64_t rank = thread->tid > 0 || search->pid == ANY_PROCESS_OR_IDLE
					? min_u64(event[1].time, search->ticks) + 1
					: 0;
		search->is_in_queue |= rank || !search->recording->trace.has_switches;
		if (rank >= search->rank) {
			search->latest = thread;
			search->rank = rank;
		}
	}
	return 0;
}

static bool may_have_wanted(const struct thread_search *search, const struct chunk *chunk)
{
	const struct recording *recording = search->recording;

	if (chunk->part.cpu >= 0 || chunk->part.tid <= 0)
		return filter_accepts_cpu(search->filter, chunk->part.cpu);
	return is_wanted(search, system_thread(recording->system, chunk->part.tid,
					       trace_sample_time(&recording->trace, chunk->time)));
}

int latest_thread(const struct recording *recording, const struct filter *filter, int32_t pid,
		  uint64_t time, struct hind_error *err, const struct thread **out)
{
	struct thread_search search = {
		.recording = recording,
		.filter = filter,
		.pid = pid,
		.time = time,
		.ticks =
			time == END_OF_TIME ? UINT64_MAX - 1 : trace_ticks(&recording->trace, time),
	};
	AUTO(decoder_deinit) struct decoder decoder = { 0 };
	TRY(decoder_init(&decoder, recording, NULL, (struct trail_wants){ .precise_time = true },
			 err));

	for (size_t i = recording->chunks.count; i--;) {
		const struct chunk *chunk = &recording->chunks.items[i];
		bool ends_queue = chunk == vec_last(&recording->chunks) ||
				  chunk[1].stream->queue != chunk->stream->queue;
		search.is_in_queue =
			!ends_queue && (search.is_in_queue || chunk[1].time + 1 < search.rank);
		if (!search.is_in_queue && chunk->time <= search.ticks &&
		    may_have_wanted(&search, chunk))
			TRY(decoder_visit_chunk(&decoder, chunk, search_trail, &search, err));
	}
	*out = search.latest;
	return 0;
}
