/* Annotates a function from several recordings, each of which is read up to three times. Which
 * function is meant depends on them all. So do its loops, which must be known before their trips
 * can be counted. */
#include "profile/annotation/steps.h"
#include "profile/event_names.h"
#include "profile/sampled.h"
#include "profile/sum/results.h"
#include "profile/sum/sum.h"

/* The room that each file gets among the made-up addresses of the sum. */
#define ROOM_OF_FILE (1ULL << 40)

struct annotation_sum {
	struct annotation *annotation;
	const struct annotation_options *options;
	struct kept_builds *builds;
	struct code_event *event;
	function_totals met; /* by index */
	bool *has_function;  /* by place in the list */
	struct flow_graph graph;

	/* Of the recording that is open. */
	struct sum_part *part;
	struct code_profile *code;
	struct range_cache ranges;
	bool has_other_code;
};

static void annotation_sum_free(struct annotation_sum *adding)
{
	vec_free(&adding->met);
	free(adding->has_function);
	flow_graph_free(&adding->graph);
}

/* The lock of the part's functions lets one thread in at a time. */
static bool is_chosen(void *context, const struct function *function)
{
	struct annotation_sum *adding = context;

	function_set_lock(adding->code->functions);
	bool is_it = kept_function(adding->builds, function) == adding->annotation->function;
	function_set_unlock(adding->code->functions);
	return is_it;
}

/* Sets *@out to the part's share of the event, or to NULL. */
static int count_code(struct annotation_sum *adding, struct sum_part *part, size_t path_budget,
		      struct hind_error *err, struct code_profile *code, struct code_event **out)
{
	struct code_event *event = adding->event;
	struct traced_options traced = { .wants = adding->annotation->function ? is_chosen : NULL,
					 .context = adding,
					 .path_budget = path_budget };

	adding->part = part;
	adding->code = code;
	adding->ranges = (struct range_cache){ 0 };
	TRY(code_profile_build(part->recording, &part->options, traced, err, code));
	sum_take_tally(part, &code->tally);

	*out = NULL;
	vec_for_each(own, &code->events) {
		if (!event->measures && own->name && !(event->name = strdup(own->name)))
			return fail_memory(err);
		if (!*out && events_add_up(event->name, own->name)) {
			event->measures |= own->measures;
			*out = own;
		}
	}
	return sum_check_event(part, event->name, err);
}

static const struct function *function_at(struct annotation_sum *adding, struct code_place place)
{
	return kept_function(
		adding->builds,
		range_of_place(&adding->ranges, adding->code->functions, place)->function);
}

static bool add_weight(void *context, struct code_place place, enum instruction_set isa,
		       const struct code_cost *cost)
{
	(void)isa;
	struct annotation_sum *adding = context;

	return annotation_weigh_function(&adding->met, function_at(adding, place),
					 code_cost_weight(cost, adding->event->measures));
}

static int weigh_functions(void *context, struct sum_part *part, struct hind_error *err)
{
	struct annotation_sum *adding = context;
	AUTO(code_profile_free) struct code_profile code = { 0 };
	struct code_event *own;

	TRY(count_code(adding, part, 0, err, &code, &own));
	if (!own)
		return 0;
	adding->event->weight += own->weight;
	return code_profile_visit(
		&code, own, &(struct cost_visitor){ .instruction = add_weight, .context = adding },
		err);
}

/* In the function's own copy of its file, if it is in that build. */
static struct image_offset site_of(struct annotation_sum *adding, struct code_place place)
{
	struct image_offset site = image_offset_of(place.mapping, place.ip);

	return kept_site_in(adding->builds, adding->annotation->function->image, &site)
		       ? site
		       : kept_site(adding->builds, site);
}

/* A kernel's absolute addresses differ from boot to boot, so the bytes need not be equal. */
static bool has_same_instruction(struct code_place place, enum instruction_set isa,
				 struct image_offset site)
{
	struct insn ran, kept;
	size_t size = 0;

	if (!place_decode(place, isa, &ran))
		return true;
	const uint8_t *code = site.image ? image_code(site.image, site.offset, &size) : NULL;
	return isa_decode(isa, code, size, &kept) && kept.length == ran.length &&
	       kept.class == ran.class &&
	       (!insn_is_direct(ran.class) || kept.displacement == ran.displacement);
}

/* Until the sum has mappings, the `ip` of a place is an offset in the function's file. */
static bool add_cost(void *context, struct code_place place, enum instruction_set isa,
		     const struct code_cost *cost)
{
	struct annotation_sum *adding = context;
	struct sampled_code *sum = &adding->event->sampled;
	if (function_at(adding, place) != adding->annotation->function)
		return true;

	struct image_offset site = site_of(adding, place);
	uint64_t number = table_intern(&sum->numbers, site.offset, 0);
	if (!number || !vec_extend_to(&sum->instructions, number))
		return false;
	sum->instructions.items[number - 1].place.ip = site.offset;
	code_cost_add(&sum->instructions.items[number - 1].cost, cost);
	adding->has_function[adding->part->number] = true;
	adding->has_other_code |= !has_same_instruction(place, isa, site);
	return true;
}

static bool add_target(void *context, struct code_place from, struct code_place to, uint64_t count)
{
	struct annotation_sum *adding = context;

	return function_at(adding, from) != adding->annotation->function ||
	       links_add(&adding->event->sampled.branches.edges,
			 &(struct link){ .from = site_of(adding, from),
					 .to = site_of(adding, to),
					 .count = count });
}

static int count_instructions(void *context, struct sum_part *part, struct hind_error *err)
{
	struct annotation_sum *adding = context;
	AUTO(code_profile_free) struct code_profile code = { 0 };
	struct cost_visitor visitor = { .instruction = add_cost,
					.target = add_target,
					.context = adding };
	struct code_event *own;

	TRY(count_code(adding, part, 0, err, &code, &own));
	if (own)
		TRY(code_profile_visit(&code, own, &visitor, err));
	if (adding->has_other_code)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s ran other code for %s than its file or another recording has; "
			    "annotate it on its own",
			    part->recording->name, adding->annotation->function->name);
	return 0;
}

/* Gives the sum a process that has all of its files, so that their code has places. */
static int map_files(struct recording *whole, struct hind_error *err)
{
	size_t count = image_set_count(whole->images);
	AUTO_FREE struct mapping *mappings = calloc(count + 1, sizeof(*mappings));
	if (!mappings)
		return fail_memory(err);

	for (size_t i = 0; i < count; i++) {
		struct image *image = image_set_at(whole->images, i);
		bool has_addresses = image_describe(image)->kind == IMAGE_KERNEL;
		mappings[i] = (struct mapping){
			.start = (i + 1) * ROOM_OF_FILE,
			.end = (i + 2) * ROOM_OF_FILE,
			.offset = has_addresses ? image_anchored_at(image) & -ROOM_OF_FILE : 0,
			.image = image,
			.executable = true,
		};
	}
	system_destroy(whole->system);
	whole->system = NULL;
	return system_build_fixed("", mappings, count, err, &whole->system);
}

static struct code_place place_of_site(const struct annotation *annotation,
				       struct image_offset site)
{
	return place_of_offset(annotation->code.recording->system, site,
			       annotation->pieces.count ? annotation->pieces.items->place
							: (struct code_place){ 0 });
}

static struct code_place move_place(void *context, struct code_place place)
{
	struct annotation_sum *adding = context;

	/* Workers may be in is_chosen(). */
	function_set_lock(adding->code->functions);
	struct image_offset site = site_of(adding, place);
	function_set_unlock(adding->code->functions);
	return place_of_site(adding->annotation, site);
}

static int count_trips(void *context, struct sum_part *part, struct hind_error *err)
{
	struct annotation_sum *adding = context;
	AUTO(code_profile_free) struct code_profile code = { 0 };
	struct code_event *own;

	TRY(count_code(adding, part, annotation_path_budget(adding->options), err, &code, &own));
	if (!own)
		return 0;
	return annotation_count_trips(adding->annotation, &adding->graph,
				      (struct trip_source){ .traced = own->traced,
							    .move = move_place,
							    .context = adding },
				      err);
}

static int choose_function(struct recording_sum *sum, struct annotation_sum *adding,
			   struct hind_error *err)
{
	const struct annotation_options *options = adding->options;
	struct annotation *annotation = adding->annotation;
	AUTO_FUNCTION_CHOICE struct function_choice *choice = NULL;

	TRY(function_choice_create(options->function, 0, err, &choice));
	TRY(sum_visit(sum, &options->profile,
		      (struct part_adder){ .add = weigh_functions,
					   .context = adding,
					   .needs = NEEDS_ONE_SOURCE | NEEDS_ONE_CLOCK },
		      err));
	if (!adding->event->measures)
		return options->profile.event ? sum_refuse_event(sum, &options->profile, err)
					      : profile_refuse_no_samples(&sum->whole, err);
	TRY(annotation_choose_function(annotation, options, &adding->met, choice, err));

	const struct function *function = annotation->function;
	if (function->image && image_is_generated(function->image))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s is generated code, which differs from run to run; "
			    "annotate it in one recording",
			    function->name);
	return 0;
}

int sum_annotation(struct recording_sum *sum, const struct annotation_options *options,
		   struct hind_error *err, struct annotation *out)
{
	AUTO(annotation_sum_free)
	struct annotation_sum adding = {
		.annotation = out,
		.options = options,
		.builds = &sum->builds,
		.has_function = calloc(sum->list.recordings.count, sizeof(bool)),
	};

	TRY(sum_check_rereading(sum, "annotate", err));
	if (!adding.has_function || !vec_extend_to(&out->code.events, 1))
		return fail_memory(err);
	adding.event = out->code.events.items;
	out->code.recording = &sum->whole;
	TRY(kept_builds_begin_functions(&sum->builds, false, err, &out->code.functions));
	TRY(choose_function(sum, &adding, err));

	TRY(sum_visit(sum, &options->profile,
		      (struct part_adder){ .add = count_instructions, .context = &adding }, err));
	TRY(map_files(&sum->whole, err));
	vec_for_each(instruction, &adding.event->sampled.instructions)
		instruction->place = place_of_site(
			out, (struct image_offset){ .image = out->function->image,
						    .offset = instruction->place.ip });
	TRY(annotation_describe(out, options, &adding.graph, err));
	if (!annotation_has_trips(out))
		return 0;
	return sum_visit(sum, &options->profile,
			 (struct part_adder){ .add = count_trips,
					      .context = &adding,
					      .chosen = adding.has_function },
			 err);
}
