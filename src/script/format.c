/* Settles the fields of each event. */
#include "script/format.h"

#include "callchain/chain.h"

/* Such an event only carries sideband records. */
static bool is_dummy(const struct perf_attr *attr)
{
	return attr->type == EVENT_SOFTWARE && attr->config == SOFTWARE_DUMMY;
}

static uint64_t types_in_perf(const struct sample_events *events, size_t at)
{
	bool lacks_chain = events->only_derived_chains && at < events->recorded_count;
	return events->list[at].attr.sample_type & ~(uint64_t)(lacks_chain ? SAMPLE_CALLCHAIN : 0);
}

/* When there are call chains, perf gives them `ip` and `sym` in a class that starts with a
 * synthesized event, unless -F took those away by name. */
static void show_synthesized_chains(struct script_style *style, const struct sample_events *events)
{
	bool seen[CLASS_COUNT] = { false };
	uint64_t all_types = 0, types_so_far = 0;

	for (size_t at = 0; at < events->count; at++)
		all_types |= types_in_perf(events, at);
	for (size_t at = 0; at < events->count && (all_types & SAMPLE_CALLCHAIN); at++) {
		unsigned kind = script_class_of(&events->list[at].attr);
		struct field_choice *choice = &style->fields.classes[kind];
		types_so_far |= types_in_perf(events, at);
		if (!seen[kind] && at >= events->recorded_count && choice->shown &&
		    (types_so_far & (SAMPLE_CALLCHAIN | SAMPLE_BRANCH_STACK)))
			choice->shown |= (FIELD_IP | FIELD_SYM) & ~choice->removed;
		seen[kind] = true;
	}
}

/* The first event of each class decides for the rest. */
static int fit_fields(struct script_style *style, const struct sample_events *events,
		      bool has_trace, struct hind_error *err)
{
	bool seen[CLASS_COUNT] = { false };
	for (size_t at = 0; at < events->count; at++) {
		const struct perf_attr *attr = &events->list[at].attr;
		unsigned kind = script_class_of(attr);
		struct field_choice *choice = &style->fields.classes[kind];
		if (!seen[kind] && !is_dummy(attr))
			TRY(field_choice_fit(choice, &events->list[at], has_trace, err));
		seen[kind] = true;

		bool has_chain = (attr->sample_type & SAMPLE_CALLCHAIN) && !style->hide_call_chains;
		if (kind == EVENT_TRACEPOINT && has_chain && !choice->customized)
			choice->shown |= FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
	}
	if (!style->hide_call_chains)
		show_synthesized_chains(style, events);
	return 0;
}

/* Also if `inject` has done it. */
static bool has_unwound_chains(const struct perf_attr *attr)
{
	return has_copied_stack(attr) ||
	       ((attr->sample_type & SAMPLE_REGS_USER) && attr->sample_stack_user);
}

static struct script_event describe(const struct script_format *format,
				    const struct perf_event *event)
{
	const struct script_style *style = &format->style;
	const struct perf_attr *attr = &event->attr;
	const struct field_choice *choice = &style->fields.classes[script_class_of(attr)];
	bool branches = perf_attr_traces_branches(attr);
	uint64_t fields = choice->shown | (choice->shown && style->fields.flags ? FIELD_FLAGS : 0);

	return (struct script_event){
		.format = format,
		.name = event->name,
		.fields = style->json ? script_fields_recorded(fields, attr) : fields,
		.branches = branches,
		.shows_target = (choice->shown & FIELD_ADDR) ||
				((attr->sample_type & SAMPLE_ADDR) && !choice->customized),
		.addr_is_named = branches || perf_attr_counts_page_faults(attr),
		.shows_chain = (choice->shown & FIELD_IP) && !style->hide_call_chains &&
			       (attr->sample_type & SAMPLE_CALLCHAIN),
		.is_unwound = has_unwound_chains(attr),
	};
}

static const struct mapping *find_kernel(const struct system *system)
{
	for (size_t at = 0; at < system_mapping_count(system); at++) {
		const struct mapping *mapping = system_mapping_at(system, at);
		if (image_describe(mapping->image)->kind == IMAGE_KERNEL)
			return mapping;
	}
	return NULL;
}

int script_format_create(const struct script_style *style, const struct recording *recording,
			 const struct sample_events *events, struct hind_error *err,
			 struct script_format **out)
{
	const struct perf_header *header = recording_header(recording);
	AUTO_FREE struct script_format *format =
		calloc(1, sizeof(*format) + events->count * sizeof(*format->events));
	if (!format)
		return fail_memory(err);

	format->style = *style;
	format->changes = recording->changes;
	format->arch = header && header->arch ? header->arch : "";
	format->kernel_start = system_kernel_start(recording->system);
	format->kernel = find_kernel(recording->system);
	format->synthesized = format->events + events->recorded_count;
	bool has_trace = events->count > events->recorded_count ||
			 (header && header->features[FEATURE_AUXTRACE].at);
	if (!style->json)
		TRY(fit_fields(&format->style, events, has_trace, err));

	for (size_t at = 0; at < events->count; at++) {
		format->events[at] = describe(format, &events->list[at]);
		format->name_width = max_u64(format->name_width, strlen(events->list[at].name));
	}
	*out = format;
	format = NULL;
	return 0;
}
