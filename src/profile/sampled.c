#include "profile/sampled.h"

#include "callchain/chain.h"
#include "profile/sum/results.h"
#include "samples/hybrid.h"
#include "samples/samples.h"

typedef VEC(const struct function *) function_list;

/* Says that the code is a part which its function calls, so that the two are one frame. */
static const struct function outlined;

struct builder {
	struct sampled_profile *profile;
	const struct perf_header *header; /* NULL to keep the parts of an event apart */
	VEC(size_t) places;		  /* by event: one more than its place in the profile */
	bool inlined;
	uint64_t max_stack;
	/* By mapping and address: one more than where its functions start in `known`. They are
	 * innermost first, and end with NULL or `outlined`. The second table is for return
	 * addresses. */
	struct table starts, return_starts;
	function_list known;
	function_list path; /* of the current sample, innermost first */
};

static void builder_free(struct builder *builder)
{
	table_free(&builder->starts);
	table_free(&builder->return_starts);
	vec_free(&builder->places);
	vec_free(&builder->known);
	vec_free(&builder->path);
}

static bool learn_address(struct builder *builder, const struct mapping *mapping, uint64_t address)
{
	struct function_set *set = builder->profile->functions;
	const struct frame_namer *namer = &builder->profile->namer;
	const struct function *inlined[MOST_INLINED];
	size_t first = builder->known.count;

	for (size_t left = builder->inlined ? functions_inlined_at(set, mapping, address, inlined)
					    : 0;
	     left; left--)
		if (!vec_push(&builder->known, inlined[left - 1]))
			return false;
	struct function_range range = { .function = function_estimate_mark() };
	if (address == TRUNCATION_MARK)
		range.function = function_truncation_mark();
	else if (!is_estimate_mark(address))
		range = function_range_at(set, mapping, address);
	if (!vec_push(&builder->known, range.function))
		return false;

	for (size_t at = first; namer->site && at < builder->known.count; at++) {
		const struct function **known = &builder->known.items[at];
		if (!(*known = namer->site(namer->context, *known, mapping, address, at - first)))
			return false;
	}
	return vec_push(&builder->known, range.is_outlined && !namer->site ? &outlined : NULL);
}

/* NULL when out of memory. Valid until the next call. */
static const struct function **functions_at(struct builder *builder, const struct space *space,
					    struct chain_frame frame)
{
	const struct layout *layout = layout_of_mode(space, frame.mode);
	const struct mapping *mapping = layout_find(layout, frame.address);
	/* The call may be the last instruction of its mapping. */
	if (frame.callee && (!mapping || mapping->start == frame.address)) {
		frame = (struct chain_frame){ .address = chain_frame_site(frame, mapping),
					      .mode = frame.mode };
		mapping = layout_find(layout, frame.address);
	}

	/* Without frame pointers, a chain holds any number of different stray values. */
	uint64_t key = mapping || frame.address == TRUNCATION_MARK
			       ? frame.address
			       : is_estimate_mark(frame.address);
	struct table_entry *start = table_insert(
		frame.callee ? &builder->return_starts : &builder->starts, key, (uintptr_t)mapping);
	if (!start)
		return NULL;
	if (!start->number) {
		start->number = builder->known.count + 1;
		if (!learn_address(builder, mapping, chain_frame_site(frame, mapping)))
			return NULL;
	}
	return &builder->known.items[start->number - 1];
}

/* A chain mostly starts at the sample's address, but an LBR stack starts at the last call's target,
 * which may have jumped on since. */
static bool find_path(struct builder *builder, const struct item *item)
{
	struct chain_reader reader = chain_reader_of(&item->sample);
	struct chain_frame frame = { .address = item->sample.ip,
				     .mode = item->sample.misc & MISC_CPUMODE_MASK };
	bool was_outlined = false;

	builder->path.count = 0;
	for (size_t depth = 0; !depth || chain_next(&reader); depth++) {
		if (builder->max_stack && depth > builder->max_stack)
			break;
		const struct function **functions =
			functions_at(builder, &item->context.space, depth ? reader.frame : frame);
		if (!functions)
			return false;
		size_t count = 0;
		while (functions[count] && functions[count] != &outlined)
			count++;
		bool repeats =
			depth && functions[count - 1]->index == (*vec_last(&builder->path))->index;
		if (repeats && depth == 1)
			continue;
		builder->path.count -= repeats && was_outlined;
		was_outlined = functions[count];
		for (size_t at = 0; at < count; at++)
			if (!vec_push(&builder->path, functions[at]))
				return false;
	}
	return true;
}

struct sample_paths {
	struct sampled_profile profile; /* only for its functions, which are borrowed */
	struct builder builder;
};

struct sample_paths *sample_paths_create(struct function_set *functions)
{
	struct sample_paths *paths = calloc(1, sizeof(*paths));
	if (paths) {
		paths->profile.functions = functions;
		paths->builder.profile = &paths->profile;
	}
	return paths;
}

void sample_paths_destroy(struct sample_paths *paths)
{
	if (paths)
		builder_free(&paths->builder);
	free(paths);
}

const struct function *const *sample_paths_find(struct sample_paths *paths, const struct item *item,
						size_t *count)
{
	if (!find_path(&paths->builder, item))
		return NULL;
	*count = paths->builder.path.count;
	return paths->builder.path.items;
}

/* 2 for the whole name, and 1 for the name without its modifiers. */
static int name_fit(const char *event, const char *name)
{
	size_t length = strlen(name);
	if (strncmp(event, name, length) != 0)
		return 0;
	return event[length] ? event[length] == ':' || event[length] == '/' : 2;
}

/* The first part of the event that @source counts towards, or NULL if it stands alone. */
static const struct perf_event *joined_to(const struct builder *builder,
					  const struct perf_event *source)
{
	if (!builder->header || source->index >= builder->header->events.count)
		return NULL;
	return hybrid_first_part(builder->header, source);
}

/* For the first sample of @source. False when out of memory. */
static bool place_event(struct builder *builder, const struct perf_event *source)
{
	const struct perf_event *first = joined_to(builder, source);
	size_t place = first ? first->index : source->index;
	if (!vec_extend_to(&builder->profile->events, place + 1))
		return false;
	builder->places.items[source->index] = place + 1;

	struct event_profile *event = &builder->profile->events.items[place];
	if (event->name)
		return true;
	event->index = place;
	AUTO_TEXT struct text name = { 0 };
	if (first)
		hybrid_whole_name(first, &name);
	else
		text_string(&name, source->name);
	event->name = strdup(text_terminated(&name));
	return event->name && !name.failed && call_tree_add_root(&event->tree);
}

static int add_sample(void *context, const struct item *item, struct hind_error *err)
{
	struct builder *builder = context;
	const struct perf_event *source = item->sample.event;
	if (!vec_extend_to(&builder->places, source->index + 1) ||
	    (!builder->places.items[source->index] && !place_event(builder, source)) ||
	    !find_path(builder, item))
		return fail_memory(err);

	struct event_profile *event =
		&builder->profile->events.items[builder->places.items[source->index] - 1];
	if (!event->all.count)
		event->first_period = item->sample.period;
	event->tree.periods_vary |= item->sample.period != event->first_period;

	const struct frame_namer *namer = &builder->profile->namer;
	const struct function *root = namer->root ? namer->root(namer->context, item) : NULL;
	if (namer->root && (!root || !vec_push(&builder->path, root)))
		return fail_memory(err);

	uint32_t node = CALL_TREE_ROOT;
	for (size_t left = builder->path.count; left; left--)
		node = call_tree_child(&event->tree, node, builder->path.items[left - 1]);
	struct weight weight = { .count = 1, .amount = item->sample.period };
	weight_add(&event->tree.nodes.items[node].self, weight);
	weight_add(&event->all, weight);
	event->has_chains |= item->sample.callchain_count > 0;
	if (event->tree.failed)
		return fail_memory(err);

	const struct sample_observer *observer = &builder->profile->observer;
	return observer->observe ? observer->observe(observer->context, event->index, item, err)
				 : 0;
}

static void drop_event(struct event_profile *event)
{
	free(event->name);
	call_tree_free(&event->tree);
	vec_free(&event->folded);
	*event = (struct event_profile){ 0 };
}

static void close_gaps(struct sampled_profile *profile)
{
	size_t kept = 0;
	vec_for_each(event, &profile->events)
		if (event->name)
			profile->events.items[kept++] = *event;
	profile->events.count = kept;
}

static int choose_event(struct sampled_profile *profile, const struct profile_options *options,
			struct hind_error *err)
{
	const char *name = options->event;
	AUTO_TEXT struct text names = { 0 };
	const struct event_profile *chosen = NULL;

	vec_for_each(event, &profile->events) {
		if (name_fit(event->name, name) > (chosen ? name_fit(chosen->name, name) : 0))
			chosen = event;
		text_printf(&names, "%s%s", names.size ? ", " : "", event->name);
	}
	if (!chosen && !options->is_one_of_many)
		return fail(err, HIND_ERR_ARGUMENT,
			    "there are no samples of %s; the events with samples are: %s", name,
			    names.size ? text_terminated(&names) : "none");
	vec_for_each(event, &profile->events)
		if (event != chosen)
			drop_event(event);
	close_gaps(profile);
	return 0;
}

/* Whether @name, which may be NULL, is that of a stored event with its PMU. */
static bool names_a_pmu(const struct perf_header *header, const char *name)
{
	if (header && name)
		vec_for_each(event, &header->events)
			if (strchr((*event)->name, '/') && name_fit((*event)->name, name))
				return true;
	return false;
}

bool profile_takes_samples(const struct recording *recording, const struct profile_options *options)
{
	recording = recording_or_first(recording);
	if (!recording->has_flow || options->itrace.decodes)
		return true;
	if (options->event)
		return !recording->trace.event ||
		       !name_fit(recording->trace.event->name, options->event);
	return chains_are_wanted(recording);
}

int sampled_profile_build(const struct recording *recording, const struct profile_options *options,
			  struct hind_error *err, struct sampled_profile *out)
{
	if (recording->sum)
		return sum_sampled_profile(recording->sum, options, err, out);

	struct source_options source = { .itrace = options->itrace,
					 .filter = options->filter,
					 .progress = options->progress,
					 .chains = options->chains };
	if (recording->has_spe && !source.itrace.decodes)
		TRY(itrace_parse(ITRACE_FOR_SAMPLING, err, &source.itrace));
	out->functions = function_set_create();
	if (!out->functions)
		return fail_memory(err);
	if (options->inlined)
		function_set_use_inlined(out->functions);

	const struct perf_header *header = recording_header(recording);
	AUTO(builder_free)
	struct builder builder = { .profile = out,
				   .header = names_a_pmu(header, options->event) ? NULL : header,
				   .inlined = options->inlined,
				   .max_stack = options->max_stack };
	TRY(samples_visit_all(recording, &source, add_sample, &builder, err, &out->tally));
	close_gaps(out);
	if (options->event)
		TRY(choose_event(out, options, err));
	return function_set_finish(out->functions, err);
}

void sampled_profile_free(struct sampled_profile *profile)
{
	vec_for_each(event, &profile->events)
		drop_event(event);
	vec_free(&profile->events);
	function_set_destroy(profile->functions);
	tally_free(&profile->tally);
}

int sampled_profile_take_first(struct sampled_profile *sampled,
			       const struct profile_options *options, struct hind_error *err,
			       struct profile *out)
{
	struct event_profile *first = sampled->events.items;
	*out = (struct profile){ .functions = sampled->functions,
				 .tree = first->tree,
				 .folded = first->folded,
				 .event = first->name,
				 .tally = sampled->tally };
	*first = (struct event_profile){ 0 };
	sampled->functions = NULL;
	sampled->tally = (struct tally){ 0 };
	return profile_fold_lightest(out, options, err);
}

int profile_refuse_no_samples(const struct recording *recording, struct hind_error *err)
{
	return fail(
		err, HIND_ERR_UNSUPPORTED,
		"%s has no samples, or none that pass the filters; hindtrace info shows what it has",
		recording->name);
}

int profile_build_any(const struct recording *recording, const struct profile_options *options,
		      const struct call_sink *sink, struct hind_error *err, struct profile *out)
{
	if (!profile_takes_samples(recording, options))
		return profile_build(recording, options, sink, err, out);

	AUTO(sampled_profile_free) struct sampled_profile sampled = { 0 };
	TRY(sampled_profile_build(recording, options, err, &sampled));
	if (!sampled.events.count)
		return profile_refuse_no_samples(recording, err);
	return sampled_profile_take_first(&sampled, options, err, out);
}
