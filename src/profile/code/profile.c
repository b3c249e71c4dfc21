#include "profile/code/profile.h"

#include "profile/sampled.h"

static int count_trace(const struct profile_options *options, struct traced_options traced,
		       struct hind_error *err, struct code_profile *out)
{
	const struct recording *recording = out->recording;
	const struct trace_traits *trace = &recording->trace;

	if (!trace->has_branches || trace->omits_outcomes)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s does not trace every branch, so its instructions cannot be counted; "
			"record with -e intel_pt//u or with --translate",
			recording->name);
	if (!vec_extend_to(&out->events, 1))
		return fail_memory(err);
	struct code_event *event = out->events.items;
	traced.filter = options->filter;
	traced.progress = options->progress;
	traced.functions = out->functions;
	traced.owners = out->owners;
	TRY(traced_code_count(recording, &traced, err, &out->tally, &event->traced));
	event->measures = measures_of_trace(trace);
	event->weight = traced_code_instructions(event->traced);
	return 0;
}

static int find_owner(const struct code_profile *profile, const struct thread *thread,
		      const char *comm, int32_t cpu, struct hind_error *err,
		      const struct owner **out)
{
	*out = profile->owners ? owners_find(profile->owners, thread, comm, cpu) : NULL;
	return profile->owners && !*out ? fail_memory(err) : 0;
}

static int add_operation(void *context, const struct access *operation, struct hind_error *err)
{
	struct code_profile *profile = context;
	const struct owner *owner;

	TRY(find_owner(profile, operation->thread, operation->comm, operation->cpu, err, &owner));
	return sampled_code_add_operation(&profile->events.items->sampled, operation, owner, err);
}

static int count_operations(const struct profile_options *options, struct hind_error *err,
			    struct code_profile *out)
{
	static const struct filter everything;
	if (!vec_extend_to(&out->events, 1) || !(out->events.items->name = strdup("arm_spe")))
		return fail_memory(err);

	return accesses_visit_all(out->recording, options->filter ? options->filter : &everything,
				  options->progress,
				  (struct access_visitor){ .visit = add_operation, .context = out },
				  err, &out->tally);
}

static int add_sample(void *context, size_t event, const struct item *item, struct hind_error *err)
{
	struct code_profile *profile = context;
	const struct owner *owner;

	if (!vec_extend_to(&profile->events, event + 1))
		return fail_memory(err);
	TRY(find_owner(profile, item->context.thread, item->context.comm, item->sample.cpu, err,
		       &owner));
	return sampled_code_add_sample(&profile->events.items[event].sampled, profile->recording,
				       item, owner, err);
}

/* Only the events that the options have chosen get their names. */
static int count_samples(const struct profile_options *options, struct hind_error *err,
			 struct code_profile *out)
{
	struct profile_options plain = { .filter = options->filter,
					 .progress = options->progress,
					 .event = options->event,
					 .itrace = options->itrace,
					 .is_one_of_many = options->is_one_of_many };
	AUTO(sampled_profile_free)
	struct sampled_profile sampled = { .observer = { .observe = add_sample, .context = out } };

	TRY(sampled_profile_build(out->recording, &plain, err, &sampled));
	vec_for_each(event, &sampled.events) {
		out->events.items[event->index].name = event->name;
		event->name = NULL;
	}
	out->tally = sampled.tally;
	sampled.tally = (struct tally){ 0 };
	return 0;
}

static void free_event(struct code_event *event)
{
	free(event->name);
	traced_code_destroy(event->traced);
	sampled_code_free(&event->sampled);
}

static int finish_samples(struct code_profile *profile, struct hind_error *err)
{
	size_t kept = 0;

	vec_for_each(event, &profile->events) {
		if (event->name && event->sampled.all.self.count)
			profile->events.items[kept++] = *event;
		else
			free_event(event);
	}
	profile->events.count = kept;
	vec_for_each(event, &profile->events) {
		TRY(sampled_code_finish(&event->sampled, err));
		event->measures = event->sampled.measures;
		event->weight = code_cost_weight(&event->sampled.all, event->measures);
	}
	return 0;
}

int code_profile_build(const struct recording *recording, const struct profile_options *options,
		       struct traced_options traced, struct hind_error *err,
		       struct code_profile *out)
{
	out->recording = recording;
	if (!out->functions && !(out->functions = function_set_create()))
		return fail_memory(err);
	if (!profile_takes_samples(recording, options))
		return count_trace(options, traced, err, out);

	if (counts_spe_operations(recording, options))
		TRY(count_operations(options, err, out));
	else
		TRY(count_samples(options, err, out));
	return finish_samples(out, err);
}

void code_profile_clear(struct code_profile *profile)
{
	vec_for_each(event, &profile->events)
		free_event(event);
	vec_free(&profile->events);
	tally_free(&profile->tally);
}

void code_profile_free(struct code_profile *profile)
{
	code_profile_clear(profile);
	function_set_destroy(profile->functions);
	profile->functions = NULL;
}

int code_profile_visit(const struct code_profile *profile, const struct code_event *event,
		       const struct cost_visitor *visitor, struct hind_error *err)
{
	bool fits = event->traced
			    ? traced_code_visit(event->traced, visitor)
			    : sampled_code_visit(&event->sampled, profile->recording, visitor);
	if (!fits)
		return fail_memory(err);
	TRY(function_set_check(profile->functions, err));
	return image_set_check(profile->recording->images, err);
}
