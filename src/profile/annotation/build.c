#include "base/options.h"
#include "profile/annotation/steps.h"
#include "profile/function_search.h"
#include "profile/sampled.h"
#include "profile/sum/results.h"

/* Which function a name means is known only after the pass, so that counts all that it may mean. */
struct candidates {
	struct annotation *annotation;
	struct function_search search; /* with no name, it has only its `also` */
	struct profile owner_of_functions;
	pthread_mutex_t lock;
	function_totals met; /* by index; `calls` is 1 if its code is counted */
	struct range_cache ranges;
	bool failed;
};

static void candidates_free(struct candidates *candidates)
{
	function_choice_destroy(candidates->search.choice);
	function_search_free(&candidates->search);
	pthread_mutex_destroy(&candidates->lock);
	vec_free(&candidates->met);
}

static bool is_candidate(void *context, const struct function *function)
{
	struct candidates *candidates = context;
	bool is_counted = false;

	if (candidates->search.also)
		return function == candidates->search.also;
	pthread_mutex_lock(&candidates->lock);
	if (vec_extend_to(&candidates->met, function->index + 1ULL)) {
		struct function_total *met = &candidates->met.items[function->index];
		if (!met->function)
			*met = (struct function_total){ .function = function,
							.calls = function_search_gathers(
								&candidates->search, function) };
		is_counted = met->calls;
	} else {
		candidates->failed = true;
	}
	pthread_mutex_unlock(&candidates->lock);
	return is_counted;
}

static int count_code(const struct recording *recording, const struct annotation_options *options,
		      struct candidates *candidates, struct hind_error *err)
{
	struct code_profile *code = &candidates->annotation->code;
	struct traced_options traced = {
		.wants = options->function || candidates->search.also ? is_candidate : NULL,
		.context = candidates,
		.path_budget = annotation_path_budget(options),
	};

	code_profile_clear(code);
	TRY(code_profile_build(recording, &options->profile, traced, err, code));
	if (candidates->failed)
		return fail_memory(err);
	return code->events.count ? 0 : profile_refuse_no_samples(recording, err);
}

bool annotation_weigh_function(function_totals *met, const struct function *function,
			       uint64_t weight)
{
	if (!vec_extend_to(met, function->index + 1ULL))
		return false;
	met->items[function->index].function = function;
	met->items[function->index].total.count += weight;
	return true;
}

static bool add_to_function(void *context, struct code_place place, enum instruction_set isa,
			    const struct code_cost *cost)
{
	(void)isa;
	struct candidates *candidates = context;
	const struct code_profile *code = &candidates->annotation->code;
	const struct function *function =
		range_of_place(&candidates->ranges, code->functions, place)->function;

	return annotation_weigh_function(&candidates->met, function,
					 code_cost_weight(cost, code->events.items->measures));
}

/* Code with no name is seldom one function, so it comes last. */
static bool is_hotter(const struct function_total *a, const struct function_total *b)
{
	if (!a->function->label != !b->function->label)
		return !a->function->label;
	if (!a->function->image != !b->function->image)
		return a->function->image;
	return a->total.count != b->total.count ? a->total.count > b->total.count
						: function_compare(a->function, b->function) < 0;
}

static int choose_hottest(struct annotation *annotation, struct hind_error *err)
{
	const struct function_total *hottest = NULL;

	vec_for_each(total, &annotation->namesakes)
		if (!hottest || is_hotter(total, hottest))
			hottest = total;
	if (!hottest)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s: no code was followed, or none that passes the filters; hindtrace info shows what it has",
			annotation->code.recording->name);
	annotation->function = hottest->function;
	annotation->namesakes.count = 0;
	return 0;
}

static bool is_in_dsos(const struct annotation_options *options, const char *dso)
{
	return !options->dsos || is_listed(options->dsos, dso);
}

/* In the files of which some code ran. NULL if there is none. */
static const struct function *find_unused(const struct annotation_options *options,
					  const struct code_profile *code,
					  struct function_choice *choice)
{
	const struct image_set *images = code->recording->images;

	for (size_t i = 0; i < image_set_count(images); i++) {
		struct image *image = image_set_at(images, i);
		if (image_state(image) != IMAGE_FOUND ||
		    !is_in_dsos(options, image_describe(image)->short_name) ||
		    !function_choice_is_in(choice, image))
			continue;
		size_t count;
		const struct symbol *symbols = image_symbols(image, &count);
		for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++)
			if (function_choice_has_code(choice, image, symbol->start, NULL))
				return function_of_symbol(code->functions, image, symbol);
	}
	return NULL;
}

int annotation_choose_function(struct annotation *annotation,
			       const struct annotation_options *options, const function_totals *met,
			       struct function_choice *choice, struct hind_error *err)
{
	const struct code_profile *code = &annotation->code;

	TRY(function_set_finish(code->functions, err));
	vec_for_each(total, met)
		if (total->function && is_in_dsos(options, total->function->dso) &&
		    !vec_push(&annotation->namesakes, *total))
			return fail_memory(err);
	if (!options->function)
		return choose_hottest(annotation, err);

	struct function_total chosen = { 0 };
	int status = function_totals_choose(code->recording, options->function,
					    &annotation->namesakes, err, &chosen);
	annotation->function = chosen.function;
	if (status != HIND_ERR_ARGUMENT)
		return status;

	annotation->namesakes.count = 0;
	annotation->function = find_unused(options, code, choice);
	TRY(function_choice_check(choice, err));
	if (annotation->function && !(code->events.items->measures & MEASURES_TRACE))
		return fail(err, HIND_ERR_ARGUMENT,
			    "%s: no sample fell in '%s'; record for longer, or record a trace",
			    code->recording->name, options->function);
	return annotation->function ? 0 : status;
}

/* Whether the trace has yet to be read for the function that was chosen. */
static bool was_missed(const struct candidates *candidates)
{
	const struct annotation *annotation = candidates->annotation;
	size_t index = annotation->function->index;
	const struct function_total *met =
		index < candidates->met.count ? &candidates->met.items[index] : NULL;

	return annotation->code.events.items->traced && met && met->function && !met->calls;
}

int annotation_describe(struct annotation *annotation, const struct annotation_options *options,
			struct flow_graph *graph, struct hind_error *err)
{
	const struct code_event *event = annotation->code.events.items;

	annotation->event = event->name;
	annotation->measures = event->measures;
	annotation->whole = event->weight;
	TRY(annotation_list_instructions(annotation, err));
	bool fits = annotation_add_lines(annotation, options) &&
		    flow_graph_build(annotation, graph) && annotation_find_loops(annotation, graph);
	return fits ? 0 : fail_memory(err);
}

bool annotation_has_trips(const struct annotation *annotation)
{
	vec_for_each(loop, &annotation->loops)
		if ((annotation->measures & MEASURES_TRACE) && loop->cost.self.count)
			return true;
	return false;
}

static int annotate_one(const struct recording *recording, const struct annotation_options *options,
			struct hind_error *err, struct annotation *out)
{
	if (!(out->code.functions = function_set_create()))
		return fail_memory(err);
	AUTO(candidates_free)
	struct candidates candidates = {
		.annotation = out,
		.search = { .name = options->function, .profile = &candidates.owner_of_functions },
		.owner_of_functions = { .functions = out->code.functions },
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	TRY(function_choice_create(options->function, 0, err, &candidates.search.choice));
	TRY(count_code(recording, options, &candidates, err));
	TRY(code_profile_visit(
		&out->code, out->code.events.items,
		&(struct cost_visitor){ .instruction = add_to_function, .context = &candidates },
		err));
	TRY(annotation_choose_function(out, options, &candidates.met, candidates.search.choice,
				       err));
	candidates.search.also = out->function;
	if (was_missed(&candidates))
		TRY(count_code(recording, options, &candidates, err));

	struct code_event *event = out->code.events.items;
	AUTO(flow_graph_free) struct flow_graph graph = { 0 };
	TRY(annotation_describe(out, options, &graph, err));
	if (annotation_has_trips(out))
		TRY(annotation_count_trips(out, &graph,
					   (struct trip_source){ .traced = event->traced }, err));
	traced_code_destroy(event->traced);
	event->traced = NULL;
	return 0;
}

int annotation_build(const struct recording *recording, const struct annotation_options *options,
		     struct hind_error *err, struct annotation *out)
{
	TRY(recording->sum ? sum_annotation(recording->sum, options, err, out)
			   : annotate_one(recording, options, err, out));
	if (out->notes.failed)
		return fail_memory(err);
	TRY(function_set_finish(out->code.functions, err));
	return image_set_check(recording->images, err);
}

void annotation_free(struct annotation *annotation)
{
	vec_for_each(loop, &annotation->loops)
		vec_free(&loop->distribution);
	vec_free(&annotation->loops);
	vec_free(&annotation->namesakes);
	vec_free(&annotation->pieces);
	vec_free(&annotation->instructions);
	vec_free(&annotation->targets);
	vec_free(&annotation->lines);
	vec_free(&annotation->inlined_calls);
	text_free(&annotation->notes);
	code_profile_free(&annotation->code);
	source_paths_free(&annotation->paths);
	arena_free(&annotation->texts);
}
