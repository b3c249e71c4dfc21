#include "profile/event_names.h"
#include "profile/sampled.h"
#include "profile/sum/sum.h"
#include "samples/hybrid.h"

int sum_refuse_unlike(const struct sum_part *part, const char *own, const char *other,
		      const char *advice, struct hind_error *err)
{
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "%s has %s and %s has %s, which cannot be added up; %s", part->recording->name,
		    own, part->sum->first->name, other, advice);
}

static const char *source_of(const struct recording *recording,
			     const struct profile_options *options)
{
	if (recording->has_spe)
		return "Arm SPE records";
	return profile_takes_samples(recording, options) ? "samples" : "a trace of instructions";
}

static const char *clock_of(const struct recording *recording)
{
	if (recording->trace.timeless)
		return "no times";
	return recording_is_emulated(recording) ? "virtual times" : "real times";
}

int sum_check_needs(const struct sum_part *part, unsigned needs, struct hind_error *err)
{
	const struct recording *own = part->recording, *first = part->sum->first;
	const struct profile_options *options = &part->options;

	if (needs & NEEDS_ONE_SOURCE &&
	    strcmp(source_of(own, options), source_of(first, options)) != 0)
		return sum_refuse_unlike(part, source_of(own, options), source_of(first, options),
					 "read each kind on its own", err);
	if (needs & NEEDS_ONE_CLOCK && !profile_takes_samples(own, options) &&
	    strcmp(clock_of(own), clock_of(first)) != 0)
		return sum_refuse_unlike(
			part, clock_of(own), clock_of(first),
			"read each kind on its own, or export --format folded, which needs no times",
			err);
	return 0;
}

/* It may have been recorded and never have happened. What is made from a trace is in no header. */
static bool could_have_samples(const struct recording *recording,
			       const struct profile_options *options, const char *name)
{
	const struct perf_header *header = recording_header(recording);

	if (recording->has_spe || (recording->has_flow && options->itrace.decodes))
		return true;
	vec_for_each(event, &header->events) {
		AUTO_TEXT struct text whole = { 0 };
		const struct perf_event *first = hybrid_first_part(header, *event);
		if (first)
			hybrid_whole_name(first, &whole);
		if (events_add_up((*event)->name, name) ||
		    events_add_up(text_terminated(&whole), name))
			return true;
	}
	return false;
}

int sum_check_event(const struct sum_part *part, const char *event, struct hind_error *err)
{
	const struct recording *both[] = { part->recording, part->sum->first };

	for (size_t i = 0; event && i < COUNT_OF(both); i++)
		if (!could_have_samples(both[i], &part->options, event))
			return fail(err, HIND_ERR_UNSUPPORTED,
				    "%s has the event %s and %s does not, so they cannot be added "
				    "up; -e names an event that all have",
				    both[!i]->name, event, both[i]->name);
	return 0;
}

int sum_refuse_event(const struct recording_sum *sum, const struct profile_options *options,
		     struct hind_error *err)
{
	return fail(err, HIND_ERR_ARGUMENT,
		    "there are no samples of %s in %s; hindtrace info lists the events of one",
		    options->event, sum->name);
}
