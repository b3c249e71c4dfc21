#include "api/flow.h"

struct pauses {
	const struct request *request;
	struct feed *feed;
	struct merge *merge; /* NULL if the recording tells of no pauses */
};

static int open_pauses(void *reader, const struct request *request, struct hind_error *err)
{
	struct pauses *pauses = reader;

	pauses->request = request;
	if (!trace_times_pauses(&request->recording->trace))
		return 0;
	return merge_open_for(request, (struct merge_options){ 0 }, false, err, &pauses->feed,
			      &pauses->merge);
}

static void close_pauses(void *reader)
{
	struct pauses *pauses = reader;

	merge_close(pauses->merge);
	feed_close(pauses->feed);
}

static ptrdiff_t read_pause(void *reader, void *items, size_t count, struct hind_error *err)
{
	(void)count;
	const struct pauses *pauses = reader;
	const struct trace_traits *traits = &pauses->request->recording->trace;
	struct merged merged;
	int status = 0;

	while (pauses->merge && (status = merge_next(pauses->merge, err, &merged)) > 0) {
		if (merged.kind != MERGED_EVENT)
			continue;
		const struct trail_pause *pause =
			trail_pause_at(&merged.decoded->trail, merged.event);
		uint64_t time = trace_time(traits, merged.time);
		if (!pause || !pause_times_sum(pause->times) || time < pauses->request->start)
			continue;

		const struct thread *thread = merged.event->context.thread;
		if (!request_accepts(pauses->request, time, thread->tid,
				     merged.decoded->chunk->part.cpu))
			continue;
		*(struct hind_pause *)items = (struct hind_pause){
			.time = time,
			.end_time = trace_time(traits, pause->latest_start) +
				    pause_times_sum(pause->times),
			.recorder_time = pause->times.recorder,
			.off_cpu_time = pause->times.off_cpu,
			.pid = thread->pid,
			.tid = thread->tid,
		};
		break;
	}
	return status;
}

const struct reader_kind pause_reader = {
	.type = "hind_pause",
	.item_size = sizeof(struct hind_pause),
	.reader_size = sizeof(struct pauses),
	.open = open_pauses,
	.read = read_pause,
	.close = close_pauses,
};
