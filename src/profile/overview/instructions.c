/* A pass says which positions of which chunks a thread ran in a window. Those chunks are then
 * decoded once more, with their blocks and at their true addresses. */
#include "profile/overview/state.h"
#include "stacks/summary.h"

struct lister {
	struct part_replay replay;
	const struct time_window *window;
	struct instruction_choice choice;
	executed_list *out;

	struct decoder decoder;
	struct chunk_decoding decoding;
	struct trail trail;
	struct interpolator times;
	/* The place in the trail. Spans of one chunk come in order, so it only moves on. */
	const struct trail_event *event;
	size_t visit;
	uint64_t position;
};

static bool is_full(const struct lister *lister)
{
	return lister->out->count >= lister->choice.most;
}

static uint64_t clock_at(struct lister *lister, const struct stitched_span *span, uint64_t position)
{
	bool timeless = lister->replay.call_filter.timeless;
	uint64_t time, cycles;

	interpolator_read(&lister->times, position, &time, &cycles);
	return stitched_clock(span, timeless ? position : time, timeless);
}

static bool list_block(struct lister *lister, const struct stitched_span *span,
		       const struct block *block, uint64_t position)
{
	uint8_t lengths[UINT8_MAX];
	uint64_t ip = block->ip;

	block_lengths(block, lengths);
	for (unsigned i = 0; i < block->instructions && !is_full(lister); ip += lengths[i++]) {
		uint64_t at = position + i;
		if (at < span->own->start.instructions || at >= span->own->end.instructions)
			continue;
		struct executed executed = { .number = stitched_clock(span, at, true),
					     .time = clock_at(lister, span, at),
					     .ip = ip,
					     .mapping = block->mapping,
					     .length = lengths[i],
					     .mode = block->mode };
		executed.end_time = clock_at(lister, span, at + 1);
		if (executed.number >= lister->choice.first &&
		    executed.time <= lister->window->to &&
		    executed.end_time >= lister->window->from && !vec_push(lister->out, executed))
			return false;
	}
	return true;
}

/* 0 at the end of the chunk. */
static int next_trail(struct lister *lister, bool starts_chunk, struct hind_error *err)
{
	if (!starts_chunk && !lister->decoding.flow)
		return 0;
	trail_reset(&lister->trail);
	TRY(decoder_step(&lister->decoder, 0, &lister->decoding, 1, err));
	if (!interpolator_start(&lister->times, &lister->trail, &lister->decoder.recording->trace))
		return fail_memory(err);
	lister->event = lister->trail.events.items;
	lister->visit = 0;
	lister->position = lister->event->instructions;
	return 1;
}

/* Moves to the next visit. 0 at the end of the chunk. */
static int reach_visit(struct lister *lister, struct hind_error *err)
{
	for (;;) {
		if (lister->event == vec_last(&lister->trail.events)) {
			int more = next_trail(lister, false, err);
			if (more <= 0)
				return more;
			continue;
		}
		if (lister->visit < lister->event[1].visits)
			return 1;

		uint64_t time, cycles;
		lister->position = (++lister->event)->instructions;
		if (event_resumes_trace(lister->event)) {
			interpolator_read(&lister->times, lister->position, &time, &cycles);
			interpolator_resume(&lister->times);
		}
	}
}

static int list_span(struct lister *lister, const struct stitched_span *span,
		     struct hind_error *err)
{
	if (lister->decoding.chunk != span->chunk) {
		decoder_abandon(lister->decoding.flow);
		lister->decoding =
			(struct chunk_decoding){ .chunk = span->chunk, .trail = &lister->trail };
		TRY(next_trail(lister, true, err));
	}
	while (!is_full(lister) && lister->position < span->own->end.instructions) {
		int more = reach_visit(lister, err);
		if (more <= 0)
			return more;

		const struct run *run = lister->trail.runs.items[lister->visit];
		uint64_t position = lister->position, end = position + run->instructions;
		for (unsigned i = 0; end > span->own->start.instructions && i < run->count;
		     position += run->blocks[i++]->instructions)
			if (!list_block(lister, span, run->blocks[i], position))
				return fail_memory(err);
		/* The next span may go on within this run. */
		if (end > span->own->end.instructions)
			break;
		lister->position = end;
		lister->visit++;
	}
	return 0;
}

static int take_span(void *context, const struct stitched_span *span, struct hind_error *err)
{
	struct lister *lister = context;
	const struct time_window *window = lister->window;
	bool timeless = lister->replay.call_filter.timeless;
	const struct overview_track *track =
		overview_track_of(lister->replay.overview, span->thread, span->cpu);

	if (!track || !span->own->counted || track->summary.cpu != lister->choice.cpu ||
	    span->thread->tid != lister->choice.tid || !part_replay_is_inside(&lister->replay) ||
	    is_full(lister) || clock_of(&span->start, timeless) > window->to ||
	    stitched_clock(span, clock_of(&span->own->end, timeless), timeless) < window->from ||
	    stitched_clock(span, span->own->end.instructions, true) <= lister->choice.first)
		return 0;
	return list_span(lister, span, err);
}

int overview_instructions(const struct overview *overview, const struct time_window *window,
			  struct instruction_choice choice, struct hind_error *err,
			  executed_list *out)
{
	struct range tid = { choice.tid, choice.tid };
	struct filter own = { .tids.ranges = { .items = &tid, .count = choice.tid >= 0 } };
	struct time_window parts = { .from = window->from, .to = window->to, .filter = &own };
	struct trail_wants wants = {
		.visits = true, .bare_runs = true, .precise_time = true, .stacks = true
	};
	struct lister lister = { .replay = { .overview = overview,
					     .sink = { .span = take_span, .context = &lister },
					     .progress = window->progress },
				 .window = window,
				 .choice = choice,
				 .out = out };
	int status = decoder_init(&lister.decoder, overview->recording, NULL, wants, err);

	if (!status)
		status = part_replay_want_window(&lister.replay, &parts) ? 1 : fail_memory(err);
	while (status > 0 && !is_full(&lister))
		status = part_replay_step(&lister.replay, err);
	part_replay_free(&lister.replay);
	decoder_abandon(lister.decoding.flow);
	trail_free(&lister.trail);
	interpolator_free(&lister.times);
	decoder_deinit(&lister.decoder);
	return status < 0 ? status : 0;
}
