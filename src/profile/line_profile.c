#include "profile/line_profile.h"

#include "profile/sum/results.h"

struct line_adder {
	struct line_profile *profile;
	struct event_lines *event;
	struct range_cache ranges;
	bool inlined;
	struct table places;  /* by file, and by function and line */
	struct table numbers; /* of the event's lines, by place and owner */
};

static const struct function *function_at(struct line_adder *adder, struct code_place place)
{
	struct function_set *set = adder->profile->code.functions;
	const struct function *inlined[MOST_INLINED];
	size_t count =
		adder->inlined ? functions_inlined_at(set, place.mapping, place.ip, inlined) : 0;

	return count ? inlined[count - 1] : range_of_place(&adder->ranges, set, place)->function;
}

static bool add_instruction(void *context, struct code_place place, enum instruction_set isa,
			    const struct code_cost *cost)
{
	(void)isa;
	struct line_adder *adder = context;
	const struct function *function = function_at(adder, place);
	struct source_frame source;

	if (!place.mapping || adder->profile->has_only_functions ||
	    !image_line_at(place.mapping->image, mapping_offset(place.mapping, place.ip), &source))
		source = (struct source_frame){ 0 };
	else if (!(source.file = source_path_of(&adder->profile->paths, source.file)))
		return false;

	uint64_t number = table_intern(&adder->places, (uintptr_t)source.file,
				       (uint64_t)function->index << 32 | source.line);
	if (number && adder->profile->code.owners)
		number = table_intern(&adder->numbers, number, (uintptr_t)cost->owner);
	if (!number || !vec_extend_to(&adder->event->lines, number))
		return false;
	struct line_cost *line = &adder->event->lines.items[number - 1];
	line->function = function;
	line->file = source.file;
	line->line = source.line;
	line->cost.owner = cost->owner;
	code_cost_add(&line->cost, cost);
	code_cost_add(&adder->event->all, cost);
	return true;
}

static uint64_t image_number(const struct function *function)
{
	return function->image ? image_describe(function->image)->index + 1 : 0;
}

/* 0 for one line of one binary. */
static int compare_places(const struct line_cost *a, const struct line_cost *b)
{
	int order = a->file == b->file	   ? compare_u64(a->line, b->line)
		    : !a->file || !b->file ? (a->file ? -1 : 1)
					   : strcmp(a->file, b->file);
	return order ? order : compare_u64(image_number(a->function), image_number(b->function));
}

static int compare_lines(const void *left, const void *right)
{
	const struct line_cost *a = left, *b = right;
	int order = compare_places(a, b);
	return order ? order : function_compare(a->function, b->function);
}

static int count_lines(const struct recording *recording, const struct profile_options *options,
		       struct hind_error *err, struct line_profile *out)
{
	if (!(out->code.functions = function_set_create()))
		return fail_memory(err);
	if (options->inlined)
		function_set_use_inlined(out->code.functions);
	TRY(code_profile_build(recording, options, (struct traced_options){ 0 }, err, &out->code));
	vec_for_each(event, &out->code.events) {
		if (!vec_push(&out->events, (struct event_lines){ .name = event->name,
								  .measures = event->measures }))
			return fail_memory(err);
		struct line_adder adder = { .profile = out,
					    .event = vec_last(&out->events),
					    .inlined = options->inlined };
		int status = code_profile_visit(
			&out->code, event,
			&(struct cost_visitor){ .instruction = add_instruction, .context = &adder },
			err);
		table_free(&adder.places);
		table_free(&adder.numbers);
		TRY(status);
		traced_code_destroy(event->traced);
		event->traced = NULL;
	}
	return 0;
}

int line_profile_build(const struct recording *recording, const struct profile_options *options,
		       struct hind_error *err, struct line_profile *out)
{
	TRY(recording->sum ? sum_line_profile(recording->sum, options, err, out)
			   : count_lines(recording, options, err, out));
	TRY(function_set_finish(out->code.functions, err));
	vec_for_each(event, &out->events)
		vec_sort(&event->lines, compare_lines);
	return 0;
}

void line_profile_free(struct line_profile *profile)
{
	vec_for_each(event, &profile->events)
		vec_free(&event->lines);
	vec_free(&profile->events);
	code_profile_free(&profile->code);
	source_paths_free(&profile->paths);
}
