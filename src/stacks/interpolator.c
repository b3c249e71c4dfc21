#include "stacks/interpolator.h"

#include "flow/idioms.h"

/* Nanoseconds an instruction, if the trail has nothing to measure it by. */
#define USUAL_RATE ((1ULL << RATE_FRACTION_BITS) / 4)
#define LONGEST_INTERVAL (UINT64_MAX >> RATE_FRACTION_BITS)

void interpolator_free(struct interpolator *times)
{
	vec_free(&times->points);
	vec_free(&times->earlier_points);
	vec_free(&times->waits);
}

static uint64_t rate_of(uint64_t length, uint64_t instructions)
{
	return instructions
		       ? (min_u64(length, LONGEST_INTERVAL) << RATE_FRACTION_BITS) / instructions
		       : 0;
}

struct plotter {
	struct interpolator *times;
	const struct trace_traits *traits;
	const struct trail *trail;
	uint64_t tsc, time; /* of the last timing packet */
	size_t stamp;	    /* with stamps at calls: the next of the trail's timings */
	size_t change;	    /* the next of its time changes */
};

/* There is room for the point. */
static void plot(struct plotter *plotter, uint64_t position, uint64_t tsc, uint64_t cycles,
		 bool pauses)
{
	bool known = tsc != plotter->tsc;
	if (known && !plotter->traits->timeless)
		plotter->time = max_u64(plotter->time, trace_time(plotter->traits, tsc));
	plotter->tsc = tsc;
	plotter->times->points.items[plotter->times->points.count++] =
		(struct time_point){ .position = position,
				     .time = plotter->time,
				     .cycles = cycles,
				     .pauses = pauses,
				     .known = known };
}

static void plot_change(struct plotter *plotter, const struct time_change *change)
{
	const struct run *run = plotter->trail->runs.items[change->visit];

	if (change->time != plotter->tsc)
		plot(plotter, change->instructions + run->timed_instructions, change->time,
		     change->cycles, false);
}

/* The next time change, if it is at a visit before @end. Else NULL. */
static const struct time_change *take_change(struct plotter *plotter, size_t end)
{
	enum { PREFETCHED = 16 };
	const struct trail *trail = plotter->trail;
	const struct time_change *changes = trail->time_changes.items;
	size_t next = plotter->change;

	if (next == trail->time_changes.count || changes[next].visit >= end)
		return NULL;
	if (next + PREFETCHED < trail->time_changes.count)
		__builtin_prefetch(trail->runs.items[changes[next + PREFETCHED].visit]);
	return &changes[plotter->change++];
}

/* The next stamp, if it came before the code at @position was walked. Else NULL. */
static const struct timing *take_stamp(struct plotter *plotter, uint64_t position)
{
	const struct trail *trail = plotter->trail;
	bool is_due = plotter->stamp < trail->timings.count &&
		      trail->timings.items[plotter->stamp].instructions <= position;

	return is_due ? &trail->timings.items[plotter->stamp++] : NULL;
}

/* The direct calls on the way to a packet's branch take the stamps before that packet, in order. */
static void plot_stamped_visit(struct plotter *plotter, const struct run *run, uint64_t start,
			       const struct time_change *visit)
{
	const struct timing *stamp;
	uint64_t position = start;

	for (unsigned i = 0; i < run->timed_block; i++) {
		position += run->blocks[i]->instructions;
		if (block_pushes_return(run->blocks[i]) && (stamp = take_stamp(plotter, start)))
			plot(plotter, position, stamp->time, stamp->cycles, false);
	}
	if (run->timed_block == run->count)
		return;
	while (take_stamp(plotter, start))
		continue;
	if (visit->time > plotter->tsc)
		plot(plotter, start + run->timed_instructions, visit->time, visit->cycles, false);
}

static void plot_row(struct plotter *plotter, const struct trail_event *before)
{
	struct time_change first = { .visit = before->visits,
				     .instructions = before->instructions,
				     .time = before->time,
				     .cycles = before->cycles };
	const struct time_change *change = &first, *next;
	size_t end = before[1].visits;

	if (!plotter->traits->stamps_at_calls) {
		next = take_change(plotter, first.visit + 1);
		for (change = next ? next : change; change; change = take_change(plotter, end))
			plot_change(plotter, change);
		return;
	}
	for (uint64_t visit = first.visit, position = first.instructions; visit < end; visit++) {
		const struct run *run = plotter->trail->runs.items[visit];
		if ((next = take_change(plotter, visit + 1)))
			change = next;
		plot_stamped_visit(plotter, run, position, change);
		position += run->instructions;
	}
}

/* Where tracing resumes, a pair of points: the last moment before, and the first after. */
static void plot_event(struct plotter *plotter, const struct trail_event *event)
{
	if (event_resumes_trace(event)) {
		plot(plotter, event->instructions, plotter->tsc, event->cycles, false);
		if (event->time != plotter->tsc && !plotter->traits->counts_cycles)
			plot(plotter, event->instructions, event->time, event->cycles, false);
		plot(plotter, event->instructions, event->time, event->cycles, true);
	} else if (event->time != plotter->tsc) {
		plot(plotter, event->instructions, event->time, event->cycles, false);
	}
}

/* The translator stamps the end of each pause, so nothing is left to guess. One in place may have
 * no stamp at its start, and then lasted as long as its notes say. */
static void plot_translated_event(struct plotter *plotter, const struct trail_event *event)
{
	const struct trail *trail = plotter->trail;
	const struct trail_pause *pause = trail_pause_at(trail, event);
	uint64_t position = event->instructions;
	if (event->kind == TRAIL_STACK_SWITCH)
		return;

	while (event->kind != TRAIL_MARK && plotter->stamp < trail->timings.count &&
	       trail->events.items + trail->timings.items[plotter->stamp].events <= event)
		plotter->stamp++;
	if (event_resumes_trace(event)) {
		plot(plotter, position, plotter->tsc, event->cycles, false);
		plot(plotter, position, event->time, event->cycles, true);
	} else if (event->time > plotter->tsc) {
		plot(plotter, position, event->time, event->cycles, false);
	} else if (pause) {
		plot(plotter, position, pause->in_place ? pause->latest_start : plotter->tsc,
		     event->cycles, false);
	}
}

/* Whether code ran all the time from @point to the next. Tracing may have been off for most of
 * the time before a pause. */
static bool is_steady(const struct time_point *point, const struct time_point *end)
{
	bool before_pause = false;
	for (const struct time_point *next = point + 1;
	     next < end && next->position == point[1].position && !before_pause; next++)
		before_pause = next->pauses;
	return point->known && point[1].known && !before_pause;
}

static uint64_t usual_rate(const struct time_point *first, const struct time_point *end)
{
	uint64_t time = 0, instructions = 0;

	for (const struct time_point *point = first; point + 1 < end; point++) {
		if (point[1].position > point->position && is_steady(point, end)) {
			time += point[1].time - point->time;
			instructions += point[1].position - point->position;
		}
	}
	return instructions ? rate_of(time, instructions) : USUAL_RATE;
}

/* Times the points between @first and @last, two that packets have timed. The instructions run at
 * the usual speed if there is time for that, and the pauses share the rest. */
static void fill_in(struct time_point *first, const struct time_point *last, uint64_t rate)
{
	uint64_t length = last->time - first->time, instructions = last->position - first->position;
	uint64_t pauses = 0, passed = 0;

	rate = min_u64(rate, rate_of(length, instructions));
	for (const struct time_point *point = first + 1; point < last; point++)
		pauses += point->pauses;
	/* If the last one is within a pause, that pause has all the rest. */
	bool ends_in_pause = last->position == last[-1].position && !last[-1].pauses;
	uint64_t idle = length - (instructions * rate >> RATE_FRACTION_BITS);
	uint64_t each = pauses && !ends_in_pause ? idle / pauses : 0;

	for (struct time_point *point = first + 1; point < last; point++) {
		passed += point->pauses;
		point->time = first->time + passed * each +
			      ((point->position - first->position) * rate >> RATE_FRACTION_BITS);
	}
}

static void time_the_rest(struct time_point *first, struct time_point *end)
{
	uint64_t rate = 0;

	for (struct time_point *known = first, *point = first + 1; point < end; point++) {
		if (!point->known)
			continue;
		if (point > known + 1) {
			rate = rate ? rate : usual_rate(first, end);
			fill_in(known, point, rate);
		}
		known = point;
	}
}

/* Code takes less than this many nanoseconds between two points, unless it waits. */
enum { LONG_INTERVAL = 1000, SLOW_INSTRUCTION = 4 };
/* Timing packets can overtake the outcomes of the branches in so many instructions. */
enum { OVERTAKEN_INSTRUCTIONS = 256 };

static bool is_long(const struct time_point *point)
{
	return !point[1].pauses &&
	       point[1].time - point->time >
		       LONG_INTERVAL + SLOW_INSTRUCTION * (point[1].position - point->position);
}

/* The usual rate of the intervals in which nothing can have waited. */
static uint64_t busy_rate(const struct time_point *first, const struct time_point *end)
{
	uint64_t time = 0, instructions = 0;

	for (const struct time_point *point = first; point + 1 < end; point++) {
		if (!is_long(point) && is_steady(point, end)) {
			time += point[1].time - point->time;
			instructions += point[1].position - point->position;
		}
	}
	return instructions ? rate_of(time, instructions) : USUAL_RATE;
}

struct visit_cursor {
	const struct run *const *run, *const *end;
	uint64_t position;
};

/* Lists the positions in [@first, @end) of instructions that wait. False when out of memory. */
static bool find_waits(struct interpolator *times, struct visit_cursor *cursor, uint64_t first,
		       uint64_t end)
{
	for (;
	     cursor->run < cursor->end && cursor->position + (*cursor->run)->instructions <= first;
	     cursor->run++)
		cursor->position += (*cursor->run)->instructions;

	uint64_t position = cursor->position;
	times->waits.count = 0;
	for (const struct run *const *run = cursor->run; run < cursor->end && position < end;
	     run++) {
		for (unsigned i = 0; i < (*run)->count; i++) {
			const struct block *block = (*run)->blocks[i];
			int index = block_wait_index(block);
			uint64_t wait = position + index;
			if (index >= 0 && wait >= first && wait < end &&
			    !vec_push(&times->waits, wait))
				return false;
			position += block->instructions;
		}
	}
	return true;
}

/* Adds a point on each side of each wait between the last point and @next. The other instructions
 * run at @rate if there is time for that, and the waits share the rest. */
static void plot_waits(struct interpolator *times, struct time_point *next, uint64_t rate)
{
	struct time_point *last = vec_last(&times->points);
	last->position = min_u64(last->position, *times->waits.items);
	next->position = max_u64(next->position, *vec_last(&times->waits) + 1);

	uint64_t length = next->time - last->time, instructions = next->position - last->position;
	uint64_t cycle_rate = rate_of(next->cycles - last->cycles, instructions);
	rate = min_u64(rate, rate_of(length, instructions));
	uint64_t each = (length - (instructions * rate >> RATE_FRACTION_BITS)) / times->waits.count;

	for (size_t i = 0; i < 2 * times->waits.count; i++) {
		uint64_t position = times->waits.items[i / 2] + i % 2;
		uint64_t distance = position - last->position;
		times->points.items[times->points.count++] = (struct time_point){
			.position = position,
			.time = last->time + (i + 1) / 2 * each +
				(distance * rate >> RATE_FRACTION_BITS),
			.cycles = last->cycles + (distance * cycle_rate >> RATE_FRACTION_BITS),
		};
	}
}

/* Gives the time that the processor slept to the `hlt` or `mwait`. False when out of memory. */
static bool time_waits(struct interpolator *times, const struct trail *trail)
{
	struct visit_cursor cursor = { .run = trail->runs.items,
				       .end = trail->runs.items + trail->runs.count,
				       .position = trail->events.items->instructions };
	struct time_point *first = times->points.items, *end = first + times->points.count;
	uint64_t rate = busy_rate(first, end), done = first->position;
	__typeof__(times->points) spare = times->earlier_points;

	times->earlier_points = times->points;
	times->points = spare;
	times->points.count = 0;
	for (struct time_point *point = first; point < end; point++) {
		times->waits.count = 0;
		if (point > first && is_long(point - 1)) {
			/* The point before may be the wait's end, but with its start's time. */
			bool steps_back = point - 1 > first && !point[-1].pauses &&
					  point[-2].position < point[-1].position;
			uint64_t from = max_u64(done, point[-1].position - steps_back);
			uint64_t beyond =
				point + 1 < end && !is_long(point)
					? min_u64(point[1].position,
						  point->position + OVERTAKEN_INSTRUCTIONS)
					: point->position;
			if (!find_waits(times, &cursor, from, point->position) ||
			    (!times->waits.count && !find_waits(times, &cursor, from, beyond)))
				return false;
		}
		/* The caller adds one more. */
		if (!vec_reserve(&times->points, 2 * times->waits.count + 2))
			return false;
		if (times->waits.count) {
			plot_waits(times, point, rate);
			done = *vec_last(&times->waits) + 1;
		}
		times->points.items[times->points.count++] = *point;
	}
	return true;
}

static void move_to(struct interpolator *times, const struct time_point *at)
{
	uint64_t instructions = at[1].position - at->position;
	uint64_t cycles = at[1].cycles - at->cycles;

	times->at = at;
	times->from = *at;
	times->until = at[1].position;
	times->time_rate = rate_of(at[1].time - at->time, instructions);
	times->cycle_rate = cycles ? rate_of(cycles, instructions) : 0;
}

bool interpolator_start(struct interpolator *times, const struct trail *trail,
			const struct trace_traits *traits)
{
	const struct trail_event *first = trail->events.items, *last = vec_last(&trail->events);
	struct plotter plotter = {
		.times = times, .traits = traits, .trail = trail, .tsc = UINT64_MAX
	};

	times->points.count = 0;
	if (!vec_reserve(&times->points,
			 (traits->stamps_at_calls ? trail->runs.count : trail->time_changes.count) +
				 trail->timings.count + 4 * trail->events.count + 2))
		return false;

	/* At the start of a stream, the time is only known from the PSB on. */
	const struct trail_event *timed = first;
	while (timed < last && !timed->time && timed->visits == timed[1].visits)
		timed++;
	plot(&plotter, first->instructions, timed->time, first->cycles, false);
	for (const struct trail_event *event = first + 1; event <= last; event++) {
		if (event->visits > event[-1].visits)
			plot_row(&plotter, event - 1);
		if (traits->is_translated)
			plot_translated_event(&plotter, event);
		else if (event->time || event_resumes_trace(event))
			plot_event(&plotter, event);
	}
	plot(&plotter, last->instructions, plotter.tsc, last->cycles, false);
	vec_last(&times->points)->known = true;
	if (!traits->is_translated)
		time_the_rest(times->points.items, vec_last(&times->points) + 1);
	if (traits->traces_kernel && trail->runs.count && !time_waits(times, trail))
		return false;

	plot(&plotter, UINT64_MAX, plotter.tsc, last->cycles, true);
	move_to(times, times->points.items);
	return true;
}

void interpolator_advance(struct interpolator *times, uint64_t position)
{
	const struct time_point *at = times->at;

	/* Of several points at this very position, the later ones are for after a pause. */
	while (at[1].position <= position && at->position < position)
		at++;
	if (at != times->at)
		move_to(times, at);
}

void interpolator_resume(struct interpolator *times)
{
	const struct time_point *at = times->at + 1;

	while (!at->pauses)
		at++;
	move_to(times, at);
}
