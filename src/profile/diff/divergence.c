#include "profile/diff/divergence.h"

#include "profile/function_profile.h"
#include "system/jit.h"

/* Of the slowest calls, the first is taken whose start the trace has. */
enum { SLOWEST_CONSIDERED = 256 };

struct step_readers {
	struct step_reader sides[SIDES];
};

static void step_readers_close(struct step_readers *readers)
{
	step_reader_close(&readers->sides[SIDE_A]);
	step_reader_close(&readers->sides[SIDE_B]);
}

static struct walked_trace *trace_of(struct divergence *divergence, int side)
{
	return &divergence->traces[divergence->function ? SIDE_A : side];
}

/* A signal may come at any point. So handlers are compared only as long as both runs have taken
 * each signal at the same point, as they do with a fault or with raise(). */
static int pass_signals(struct step_readers *readers, struct flow_step steps[SIDES],
			uint64_t *skipped, struct hind_error *err)
{
	if (!*skipped && steps_are_equal(&steps[SIDE_A], &steps[SIDE_B]))
		return 0;
	for (int side = 0; side < SIDES; side++) {
		for (int stays = 0; !stays && steps[side].kind == STEP_SIGNAL; ++*skipped) {
			stays = step_reader_skip_handler(&readers->sides[side], err, &steps[side]);
			TRY(stays);
		}
	}
	return 0;
}

/* What a trace lacks at its end, or loses without a mark, looks like an end or like a signal. */
static bool may_be_loss(struct divergence *divergence, int side, const struct flow_step *step)
{
	const struct walked_trace *trace = trace_of(divergence, side);

	if (step->kind == STEP_END && divergence->function)
		return divergence->calls[side].flags & CALL_NO_RETURN &&
		       !(divergence->calls[side].details & (CALL_UNWOUND | CALL_SUSPENDED));
	return (step->kind == STEP_END || step->kind == STEP_SIGNAL) &&
	       (tally_gap_count(&trace->tally) || recording_damage(trace->recording) ||
		recording_is_partly_untraced(trace->recording));
}

static void conclude(struct divergence *divergence, struct thread_divergence *thread)
{
	struct flow_step *steps = thread->steps;
	bool are_equal = steps_are_equal(&steps[SIDE_A], &steps[SIDE_B]);

	thread->outcome = are_equal ? OUTCOME_SAME : OUTCOME_PARTED;
	for (int side = 0; side < SIDES; side++) {
		if (steps[side].kind != STEP_GAP && !may_be_loss(divergence, side, &steps[side]))
			continue;
		/* Two that end alike have lost nothing there. */
		if (are_equal && steps[side].kind == STEP_END)
			continue;
		steps[side].kind = STEP_GAP;
		thread->outcome = OUTCOME_UNKNOWN;
	}
	if (steps[SIDE_A].kind == STEP_BRANCH && steps[SIDE_B].kind == STEP_BRANCH)
		thread->last = steps[thread->shown_side];
}

static int compare_steps(struct divergence *divergence, struct step_readers *readers,
			 struct thread_divergence *thread, struct hind_error *err)
{
	struct flow_step *steps = thread->steps;
	uint64_t skipped = 0;

	for (;;) {
		for (int side = 0; side < SIDES; side++)
			TRY(step_reader_next(&readers->sides[side], err, &steps[side]));
		if (steps[SIDE_A].kind == STEP_SIGNAL || steps[SIDE_B].kind == STEP_SIGNAL)
			TRY(pass_signals(readers, steps, &skipped, err));
		if (!steps_are_equal(&steps[SIDE_A], &steps[SIDE_B]) ||
		    steps[SIDE_A].kind == STEP_END || steps[SIDE_A].kind == STEP_GAP)
			break;
		if (steps[SIDE_A].kind == STEP_BRANCH) {
			thread->last = steps[thread->shown_side];
			thread->branches++;
		}
	}
	conclude(divergence, thread);
	divergence->branches += thread->branches;
	divergence->skipped_signals += skipped;
	for (int side = SIDES; side-- && !divergence->first_changed.ip;)
		divergence->first_changed = readers->sides[side].first_changed;
	return 0;
}

static int compare_threads(struct divergence *divergence, struct thread_pair pair,
			   const struct filter filters[SIDES], struct progress progress,
			   struct hind_error *err)
{
	AUTO(step_readers_close) struct step_readers readers = { 0 };
	struct thread_divergence thread = { .pair = pair,
					    .shown_side = pair.threads[SIDE_B] ? SIDE_B : SIDE_A };

	for (int side = 0; side < SIDES; side++) {
		const struct call *call = &divergence->calls[side];
		readers.sides[side] = (struct step_reader){ .places = &divergence->places,
							    .functions = divergence->functions,
							    .side = side,
							    .filter = &filters[side],
							    .first = call->start.instructions,
							    .end = call->start.instructions +
								   call->spent.instructions };
		if (pair.threads[side])
			TRY(thread_walk_open(&readers.sides[side].walk, trace_of(divergence, side),
					     pair.threads[side],
					     side == thread.shown_side ? progress
								       : (struct progress){ 0 },
					     err));
	}
	TRY(compare_steps(divergence, &readers, &thread, err));
	return vec_push(&divergence->threads, thread) ? 0 : fail_memory(err);
}

/* A thread that only one run has is the result of something else, if anything else has parted. */
static int by_interest(const void *left, const void *right)
{
	const struct thread_divergence *a = left, *b = right;
	int order = compare_u64(b->outcome, a->outcome);

	order = order ? order : compare_u64(!a->last.from.ip, !b->last.from.ip);
	order = order ? order : compare_u64(a->last.ticks, b->last.ticks);
	return order ? order
		     : compare_u64(a->pair.threads[a->shown_side]->tid,
				   b->pair.threads[b->shown_side]->tid);
}

static int start(struct divergence *divergence, const struct divergence_options *options,
		 struct hind_error *err)
{
	const struct image_set *images[SIDES] = {
		divergence_recording(divergence, SIDE_A)->images,
		divergence_recording(divergence, SIDE_B)->images
	};

	divergence->places.choice = options->code;
	divergence->places.choice.function = divergence->function;
	if (!(divergence->functions = function_set_create()))
		return fail_memory(err);
	return place_numbers_init(&divergence->places, images, err);
}

static int finish(struct divergence *divergence, struct progress progress, struct hind_error *err)
{
	vec_sort(&divergence->threads, by_interest);
	if (divergence->places.failed)
		return fail_memory(err);
	TRY(function_set_check(divergence->functions, err));

	const struct thread_divergence *first = divergence->threads.items;
	if (first->outcome == OUTCOME_SAME || !first->last.from.ip)
		return 0;
	return stack_at_find(trace_of(divergence, first->shown_side),
			     first->pair.threads[first->shown_side], &first->last, progress, err,
			     &divergence->stack);
}

/* With nothing in common, there is no place at which they part. */
static int check_common_start(const struct divergence *divergence, struct hind_error *err)
{
	const char *a = divergence->traces[SIDE_A].recording->name;
	const char *b = divergence->traces[SIDE_B].recording->name;
	bool differ = false;

	vec_for_each(thread, &divergence->threads) {
		if (thread->last.from.ip || thread->outcome == OUTCOME_UNKNOWN)
			return 0;
		differ |= thread->outcome == OUTCOME_PARTED;
	}
	if (differ)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s and %s do not begin at the same place; --first needs two runs of one "
			"program, each recorded from its start, and --comms leaves out a launcher",
			a, b);
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "none of the code to compare ran in %s or %s; --dsos takes the names of files "
		    "as hindtrace report shows them",
		    a, b);
}

/* The trace of a process that was attached to begins anywhere, and so may that of a filter. */
static int check_whole_run(const struct recording *recording, struct hind_error *err)
{
	if (!recording->trace.is_snapshot)
		return 0;
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "%s has snapshots, and not a run from its start; record without -S, or compare "
		    "two calls in it with --function",
		    recording->name);
}

int divergence_of_runs(const struct recording *const recordings[SIDES],
		       const struct filter filters[SIDES], const struct divergence_options *options,
		       struct hind_error *err, struct divergence *out)
{
	AUTO(thread_pairs_free) thread_pairs pairs = { 0 };

	for (int side = 0; side < SIDES; side++) {
		TRY(check_whole_run(recordings[side], err));
		out->traces[side].recording = recordings[side];
		TRY(walked_trace_open(&out->traces[side], options->progress, err));
	}
	TRY(start(out, options, err));
	TRY(thread_pairs_make(out->traces, filters, err, &pairs));
	vec_for_each(pair, &pairs)
		TRY(compare_threads(out, *pair, filters, options->progress, err));
	TRY(check_common_start(out, err));
	return finish(out, options->progress, err);
}

static int choose_calls(const struct recording *recording, const struct function_profile *found,
			struct hind_error *err, struct divergence *out)
{
	const struct function *function = found->total.function;
	const struct call *slowest = NULL;

	vec_for_each(call, &found->slowest.calls)
		if (!slowest && !(call->flags & CALL_NO_CALL) && call->id != found->typical.id)
			slowest = call;
	if (!slowest || !found->typical.id || (found->typical.flags & CALL_NO_CALL))
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s does not have the starts of two calls of '%s'; choose a function that "
			"is called several times",
			recording->name, function->name);
	if (!function->image || image_has_jit_code(function->image))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s: '%s' is generated code, whose branches --first does not compare; "
			    "hindtrace report --function shows where its slowest call spent more",
			    recording->name, function->name);

	/* Of two calls, the one nearest to the median may be the slower. */
	bool swaps = found->typical.id == found->slowest.calls.items->id;
	out->function = function;
	out->calls[SIDE_A] = swaps ? *slowest : found->typical;
	out->calls[SIDE_B] = swaps ? found->typical : *slowest;
	return 0;
}

int divergence_of_calls(const struct recording *recording, const char *name,
			const struct profile_options *profiling,
			const struct divergence_options *options, struct hind_error *err,
			struct divergence *out)
{
	static const struct filter everything[SIDES];
	AUTO(function_profile_free)
	struct function_profile found = { .counts_instructions = options->ranks_by_instructions };

	out->ranks_by_instructions = options->ranks_by_instructions;
	out->traces[SIDE_A].recording = recording;
	TRY(walked_trace_open(&out->traces[SIDE_A], options->progress, err));
	TRY(function_profile_build(recording, profiling, name, SLOWEST_CONSIDERED, &out->profile,
				   err, &found));
	TRY(choose_calls(recording, &found, err, out));
	TRY(start(out, options, err));

	struct thread_pair pair = { .threads = { out->calls[SIDE_A].thread,
						 out->calls[SIDE_B].thread } };
	TRY(compare_threads(out, pair, everything, options->progress, err));
	return finish(out, options->progress, err);
}

void divergence_free(struct divergence *divergence)
{
	stack_at_free(&divergence->stack);
	vec_free(&divergence->threads);
	place_numbers_free(&divergence->places);
	function_set_destroy(divergence->functions);
	profile_free(&divergence->profile);
	walked_trace_close(&divergence->traces[SIDE_A]);
	walked_trace_close(&divergence->traces[SIDE_B]);
}
