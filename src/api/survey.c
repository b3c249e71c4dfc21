#include "api/survey.h"

#include "stacks/function_choice.h"

struct surveyor {
	struct trace_survey *survey;
	uint64_t time;		/* of the pass, before this step */
	uint64_t checkpoint_id; /* the last id before the last checkpoint */
	uint64_t sequence;
	size_t settled_calls; /* of the distant ones: those of earlier steps */
};

static void forget_pass(struct trace_survey *survey)
{
	vec_free(&survey->distant_calls);
	table_free(&survey->late_ids);
	vec_free(&survey->early_steps);
	vec_free(&survey->checkpoint_steps);
}

void survey_destroy(struct trace_survey *survey)
{
	if (!survey)
		return;
	forget_pass(survey);
	sample_counts_free(&survey->samples);
	vec_free(&survey->functions);
	overview_destroy(survey->overview);
	profile_free(&survey->profile);
	free(survey);
}

static int note_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)tree;
	struct surveyor *surveyor = context;
	struct trace_survey *survey = surveyor->survey;
	struct distant_call distant = { .call = *call,
					.sequence = ++surveyor->sequence,
					.is_late = call->start.time + call->spent.time <
						   surveyor->time };

	if (!distant.is_late && call->id > surveyor->checkpoint_id)
		return 0;
	return vec_push(&survey->distant_calls, distant) ? 0 : fail_memory(err);
}

/* Readers wait for an early step, so what ended after its @start is not late. It must come from
 * their own pass, which knows its place among the inner calls. False when out of memory. */
static bool settle_calls(struct surveyor *surveyor, uint64_t start)
{
	struct trace_survey *survey = surveyor->survey;

	for (size_t i = surveyor->settled_calls; i < survey->distant_calls.count; i++) {
		struct distant_call distant = survey->distant_calls.items[i];
		distant.is_late &= distant.call.start.time + distant.call.spent.time < start;
		if (distant.is_late && !table_intern(&survey->late_ids, distant.call.id, 0))
			return false;
		if (distant.is_late || distant.call.id <= surveyor->checkpoint_id)
			survey->distant_calls.items[surveyor->settled_calls++] = distant;
	}
	survey->distant_calls.count = surveyor->settled_calls;
	return true;
}

/* False when out of memory. */
static bool note_step(struct surveyor *surveyor, const struct stack_pass *pass)
{
	struct trace_survey *survey = surveyor->survey;
	struct early_step step = { .step = stack_pass_steps(pass),
				   .time = stack_pass_last_start(pass) };
	bool is_early = step.time < surveyor->time;

	if (!settle_calls(surveyor, step.time))
		return false;
	surveyor->time = stack_pass_time(pass);
	surveyor->sequence = max_u64(surveyor->sequence, step.step << SEQUENCE_STEP_SHIFT);
	while (is_early && survey->early_steps.count &&
	       vec_last(&survey->early_steps)->time >= step.time)
		survey->early_steps.count--;
	if (is_early && !vec_push(&survey->early_steps, step))
		return false;
	if (!stack_pass_is_at_checkpoint(pass))
		return true;
	surveyor->checkpoint_id = stack_pass_last_id(pass);
	return vec_push(&survey->checkpoint_steps, step.step);
}

static int run_pass(struct hind_recording *handle, struct trace_survey *survey,
		    struct hind_error *err)
{
	struct surveyor surveyor = { .survey = survey };
	struct call_sink sink = { .skips_inner_calls = true,
				  .call = note_call,
				  .context = &surveyor };
	struct pass_options options = { .filter = handle->filter,
					.skips = SKIPS_PATHS,
					.keeps_checkpoints = true,
					.progress = handle_progress(handle) };
	struct stack_pass *pass;
	int status;

	if (survey->overview) {
		sink = overview_sink(survey->overview, &sink);
		sink.restart(sink.context);
		options.skips = 0;
		options.max_paths = USUAL_MAX_PATHS;
	}
	forget_pass(survey);
	TRY(stack_pass_open(handle->recording, &options, &sink, &survey->profile, err, &pass));
	while ((status = stack_pass_step(pass, err)) > 0 && note_step(&surveyor, pass))
		if (survey->overview && stack_pass_is_at_checkpoint(pass) &&
		    (status = overview_note_checkpoint(survey->overview, pass, err)) < 0)
			break;
	survey->last_call_id = stack_pass_last_id(pass);
	stack_pass_close(pass);
	TRY(status);
	return !status && settle_calls(&surveyor, END_OF_TIME) ? 0 : fail_memory(err);
}

/* Zooming in past an overview decodes a share of the trace that is about inverse to its size. */
static size_t overview_size(const struct recording *recording)
{
	enum { BYTES_PER_BOX = 128, FEWEST = 256 << 10, MOST = 3 << 20 };
	uint64_t bytes = 0;

	vec_for_each(chunk, &recording->chunks)
		bytes += chunk_size(chunk);
	return min_u64(max_u64(bytes / BYTES_PER_BOX, FEWEST), MOST);
}

static int finish_overview(struct hind_recording *handle, struct trace_survey *survey,
			   struct hind_error *err)
{
	struct profile_options options = { .filter = handle->filter,
					   .max_paths = USUAL_MAX_PATHS,
					   .folds_only_to_fit = true,
					   .replays = true,
					   .progress = handle_progress(handle) };

	TRY(overview_finish(survey->overview, err));
	return profile_finish_paths(handle->recording, &options, pass_options_of(&options),
				    &survey->profile, err);
}

static int fill(struct hind_recording *handle, struct trace_survey *survey, struct hind_error *err)
{
	const struct recording *recording = handle->recording;

	TRY(sample_counts_read(recording, err, &survey->samples));
	if (recording->has_spe)
		return sample_counts_add_spe(recording, handle_progress(handle), err,
					     &survey->profile.tally, &survey->samples);
	if (!recording->has_flow)
		return 0;

	TRY(profile_init(&survey->profile, err));
	struct overview_options keeping = { .most_boxes = overview_size(recording),
					    .filter = handle->filter,
					    .settled = &survey->profile };
	if (handle->options.flags & HIND_OPEN_TIMELINE)
		TRY(overview_create(recording, keeping, err, &survey->overview));
	handle->growing_survey = survey;
	TRY(run_pass(handle, survey, err));
	survey->needed_hints = profile_needs_second_pass(&survey->profile);
	if (survey->needed_hints)
		TRY(run_pass(handle, survey, err));
	handle->growing_survey = NULL;
	if (survey->overview)
		TRY(finish_overview(handle, survey, err));
	return profile_list_functions(&survey->profile, err, &survey->functions);
}

int survey_of(struct hind_recording *handle, struct hind_error *err,
	      const struct trace_survey **out)
{
	int status = 0;

	pthread_mutex_lock(&handle->survey_lock);
	if (!handle->survey) {
		struct trace_survey *survey = calloc(1, sizeof(*survey));
		status = survey ? fill(handle, survey, err) : fail_memory(err);
		handle->growing_survey = NULL;
		if (status < 0)
			survey_destroy(survey);
		else
			handle->survey = survey;
	}
	*out = handle->survey;
	pthread_mutex_unlock(&handle->survey_lock);
	return status;
}

/* Code with no symbol has a name only once it has run. */
static bool is_defined(struct function_choice *choice, const struct recording *recording,
		       const char *name)
{
	const struct system *system = recording->system;
	if (strstr(name, "+0x") || strstr(name, "[unknown]"))
		return true;

	for (size_t i = 0; i < system_mapping_count(system); i++) {
		const struct mapping *mapping = system_mapping_at(system, i);
		if (mapping->executable && function_choice_is_in(choice, mapping->image))
			return true;
	}
	return false;
}

/* A function that was never called has no calls, but a name that means no function is a mistake. */
int survey_choose_functions(const struct trace_survey *survey, const struct recording *recording,
			    const char *name, struct hind_error *err, struct table *out)
{
	AUTO_FUNCTION_CHOICE struct function_choice *choice = NULL;

	TRY(function_choice_create(name, 0, err, &choice));
	vec_for_each(total, &survey->functions)
		if (function_choice_has(choice, total->function) &&
		    !table_intern(out, (uintptr_t)total->function, 0))
			return fail_memory(err);
	bool is_known = out->count || is_defined(choice, recording, name);
	TRY(function_choice_check(choice, err));
	if (is_known)
		return 0;
	return fail(
		err, HIND_ERR_ARGUMENT,
		"%s: no function '%s' is known in its code; hindtrace report lists those that ran",
		recording->name, name);
}
