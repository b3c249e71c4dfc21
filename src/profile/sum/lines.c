/* Adds up what source lines cost. */
#include "profile/event_names.h"
#include "profile/line_profile.h"
#include "profile/sum/results.h"
#include "profile/sum/sum.h"

struct line_sum {
	struct line_profile *profile;
	VEC(struct table) numbers; /* by event: of its lines */
};

static void line_sum_free(struct line_sum *lines)
{
	vec_for_each(numbers, &lines->numbers)
		table_free(numbers);
	vec_free(&lines->numbers);
}

/* NULL when out of memory. */
static struct event_lines *event_like(struct line_sum *lines, const char *name)
{
	struct line_profile *profile = lines->profile;

	vec_for_each(event, &profile->events)
		if (events_add_up(event->name, name))
			return event;
	if ((name && !(name = name_pool_intern(&profile->paths.plain, name))) ||
	    !vec_extend_to(&lines->numbers, profile->events.count + 1) ||
	    !vec_push(&profile->events, (struct event_lines){ .name = name }))
		return NULL;
	return vec_last(&profile->events);
}

static bool add_event(struct line_sum *lines, struct kept_builds *builds,
		      const struct event_lines *added)
{
	struct event_lines *event = event_like(lines, added->name);
	if (!event)
		return false;
	struct table *numbers = &lines->numbers.items[event - lines->profile->events.items];

	event->measures |= added->measures;
	code_cost_add(&event->all, &added->all);
	vec_for_each(own, &added->lines) {
		const struct function *function = kept_function(builds, own->function);
		const char *file = own->file;
		if (file && !(file = name_pool_intern(&lines->profile->paths.plain, file)))
			return false;
		uint64_t number = table_intern(numbers, (uintptr_t)file,
					       (uint64_t)function->index << 32 | own->line);
		if (!number || !vec_extend_to(&event->lines, number))
			return false;
		struct line_cost *line = &event->lines.items[number - 1];
		line->function = function;
		line->file = file;
		line->line = own->line;
		code_cost_add(&line->cost, &own->cost);
	}
	return true;
}

static int add_part(void *context, struct sum_part *part, struct hind_error *err)
{
	struct line_sum *lines = context;
	AUTO(line_profile_free)
	struct line_profile own = { .has_only_functions = lines->profile->has_only_functions };

	TRY(line_profile_build(part->recording, &part->options, err, &own));
	sum_take_tally(part, &own.code.tally);
	vec_for_each(event, &own.events)
		if (!add_event(lines, &part->sum->builds, event))
			return fail_memory(err);
	vec_for_each(event, &lines->profile->events)
		TRY(sum_check_event(part, event->name, err));
	return 0;
}

int sum_line_profile(struct recording_sum *sum, const struct profile_options *options,
		     struct hind_error *err, struct line_profile *out)
{
	AUTO(line_sum_free) struct line_sum lines = { .profile = out };
	struct part_adder adder = { .add = add_part,
				    .context = &lines,
				    .needs = NEEDS_ONE_SOURCE | NEEDS_ONE_CLOCK };

	out->code.recording = &sum->whole;
	TRY(kept_builds_begin_functions(&sum->builds, options->inlined, err, &out->code.functions));
	TRY(sum_visit(sum, options, adder, err));
	return options->event && !out->events.count ? sum_refuse_event(sum, options, err) : 0;
}
