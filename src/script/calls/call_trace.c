#include "script/calls/call_trace.h"

#include "script/calls/line.h"
#include "script/calls/order.h"

struct shown_function {
	struct function_text text;
	bool is_graphed, is_chosen;
};

struct shown_path {
	uint32_t depth;
	uint32_t function; /* from 1; 0 until it is needed */
};

struct shown_track {
	struct last_head head;
	const char *comm;
	uint64_t comm_until;
	uint32_t graph_depth; /* of the outermost graphed call that it is in, or 0 */
};

struct call_trace {
	const struct script_options *options;
	struct output *output;
	struct text text;
	struct script_format *format;
	struct call_style style;
	uint64_t time_origin;

	struct call_entries entries;
	struct call_order order;
	VEC(struct shown_path) paths;
	VEC(struct shown_function) functions;
	struct table function_numbers;
	VEC(struct shown_track) tracks;
};

struct script_fields call_trace_default_fields(bool json)
{
	struct script_fields fields = { .flags = json, .flags_by_default = json };

	for (unsigned kind = 0; kind < CLASS_COUNT; kind++)
		fields.classes[kind].shown = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME |
					     FIELD_SYM | FIELD_DSO | (json ? FIELD_PID : 0);
	return fields;
}

int call_trace_parse_fields(struct script_fields *fields, const char *argument,
			    struct hind_error *err)
{
	const uint64_t known = FIELD_COMM | FIELD_PID | FIELD_TID | FIELD_CPU | FIELD_TIME |
			       FIELD_SYM | FIELD_DSO | FIELD_CALLINDENT | FIELD_IPC;

	if (strchr(argument, ':'))
		return fail(err, HIND_ERR_ARGUMENT,
			    "--stacks exact prints calls and no events; give -F without a type");
	TRY(script_fields_parse(fields, argument, err));
	if (script_fields_include(fields, ~known))
		return fail(err, HIND_ERR_ARGUMENT,
			    "-F %s: with --stacks exact, the fields are comm, pid, tid, cpu, time, "
			    "flags, dso, sym, callindent and ipc",
			    argument);
	return 0;
}

int call_trace_check(const struct recording *recording, const struct script_options *options,
		     struct hind_error *err)
{
	const struct trace_traits *trace = &recording->trace;
	uint64_t demanded = options->style.fields.classes[EVENT_HARDWARE].demanded;
	bool needs_time = options->filter.time || (demanded & FIELD_TIME) ||
			  options->clock != CLOCK_AS_RECORDED;
	const char *problem = NULL;

	if (!recording->has_flow)
		problem = "has no Intel PT trace, which --stacks exact needs; "
			  "record with -e intel_pt// or --translate";
	else if (!trace->has_branches || trace->omits_outcomes)
		problem = "lacks the branches that --stacks exact needs; "
			  "record without branch=0 and notnt";
	else if (trace->timeless && needs_time)
		problem = "has no times; leave out --time, --reltime, --deltatime and -F time";
	else if (!trace->per_cpu && options->filter.cpus)
		problem = "has a trace for each thread, which does not say what CPU it ran on; "
			  "leave out --cpu";
	else if (!trace->counts_cycles && (demanded & FIELD_IPC))
		problem = "has no counts of cycles; leave out -F ipc, or record with intel_pt/cyc/";
	return problem ? fail(err, HIND_ERR_UNSUPPORTED, "%s %s", recording->name, problem) : 0;
}

/* 0 when out of memory. */
static uint32_t number_of(struct call_trace *trace, const struct function *function)
{
	const struct script_options *options = trace->options;
	uint64_t number = table_intern(&trace->function_numbers, (uintptr_t)function, 0);
	if (number <= trace->functions.count)
		return number;
	if (!vec_extend_to(&trace->functions, number))
		return 0;

	struct shown_function *shown = vec_last(&trace->functions);
	*shown = (struct shown_function){
		.text = function_text_make(&trace->style, function),
		.is_graphed = function_choice_has(options->graph_functions, function),
		.is_chosen = function_choice_has(options->symbols, function) &&
			     script_shows_image(options, function->image),
	};
	return shown->text.image.failed || shown->text.name.failed ? 0 : number;
}

static NEVER_INLINE bool learn_path(struct call_trace *trace, uint32_t path)
{
	const struct call_node *nodes = trace->entries.profile.tree.nodes.items;
	size_t known = max_u64(trace->paths.count, CALL_TREE_ROOT + 1);

	if (!vec_extend_to(&trace->paths, path + 1ULL))
		return false;
	for (struct shown_path *paths = trace->paths.items; known <= path; known++)
		paths[known].depth = paths[nodes[known].parent].depth + 1;
	trace->paths.items[path].function = number_of(trace, nodes[path].function);
	return trace->paths.items[path].function;
}

/* What a graphed function goes on to by a tail call is within it too. */
static bool is_in_graph(struct shown_track *track, const struct call_line *line, bool is_graphed)
{
	uint32_t depth = line->level + 1, graph_depth = track->graph_depth;
	if (line->at_end)
		return graph_depth && depth >= graph_depth;

	bool is_tail_call = (line->call->flags & (CALL_BY_JUMP | CALL_NO_CALL)) == CALL_BY_JUMP;
	if (!graph_depth || depth + is_tail_call <= graph_depth)
		track->graph_depth = is_graphed ? depth : 0;
	return track->graph_depth;
}

static int print_line(struct call_trace *trace, struct shown_track *track, struct call_line *line,
		      struct hind_error *err)
{
	const struct held_call *call = line->call;
	const struct thread *thread = trace->entries.tracks.items[call->track].thread;
	uint64_t time = line->at_end ? call->end_time : call->start_time;

	if (!track->comm || time >= track->comm_until)
		track->comm =
			system_comm(trace->entries.recording->system, thread,
				    trace->style.timeless ? END_OF_TIME : time, &track->comm_until);
	line->who = (struct script_who){ .comm = track->comm,
					 .pid = thread->pid,
					 .tid = thread->tid,
					 .cpu = line->at_end ? call->end_cpu : call->start_cpu };
	line->time = script_shown_time(trace->options->clock, &trace->time_origin, time);
	line->head = &track->head;
	if (trace->options->style.json)
		call_line_json(&trace->style, line, &trace->text);
	else
		call_line_text(&trace->style, line, &trace->text);
	return output_drain(trace->output, &trace->text, err);
}

static int visit_call(void *context, const struct held_call *call, bool at_end,
		      struct hind_error *err)
{
	struct call_trace *trace = context;
	struct call_line line = { .call = call, .at_end = at_end };

	if (!vec_extend_to(&trace->tracks, call->track + 1ULL))
		return fail_memory(err);
	struct shown_track *track = &trace->tracks.items[call->track];
	if (held_is_gap(call))
		return print_line(trace, track, &line, err);

	bool is_known = call->path < trace->paths.count && trace->paths.items[call->path].function;
	if (!is_known && !learn_path(trace, call->path))
		return fail_memory(err);
	struct shown_path path = trace->paths.items[call->path];
	const struct shown_function *function = &trace->functions.items[path.function - 1];
	line.function = &function->text;
	line.level = path.depth - 1;
	return is_in_graph(track, &line, function->is_graphed) && function->is_chosen
		       ? print_line(trace, track, &line, err)
		       : 0;
}

static void call_trace_free(struct call_trace *trace)
{
	vec_for_each(function, &trace->functions)
		function_text_free(&function->text);
	vec_for_each(track, &trace->tracks)
		text_free(&track->head.text);
	vec_free(&trace->paths);
	vec_free(&trace->functions);
	vec_free(&trace->tracks);
	table_free(&trace->function_numbers);
	call_order_free(&trace->order);
	call_entries_free(&trace->entries);
	text_free(&trace->text);
	free(trace->format);
}

static uint64_t fields_for(const struct trace_traits *trace, const struct script_fields *fields)
{
	const struct field_choice *choice = &fields->classes[EVENT_HARDWARE];
	uint64_t lacking = (trace->timeless ? FIELD_TIME : 0) | (trace->per_cpu ? 0 : FIELD_CPU);

	/* As in perf, a CPU that was asked for and is not known is -1. */
	return (choice->shown & ~lacking) | (choice->shown & choice->demanded) |
	       (fields->flags ? FIELD_FLAGS : 0);
}

int call_trace_write(const struct recording *recording, const struct script_options *options,
		     const struct filter *filter, struct output *output, struct hind_error *err,
		     struct tally *tally)
{
	AUTO(call_trace_free) struct call_trace trace = { .options = options, .output = output };

	TRY(script_format_create(&options->style, recording, &(struct sample_events){ 0 }, err,
				 &trace.format));
	trace.style = (struct call_style){
		.event = { .format = trace.format,
			   .fields = fields_for(&recording->trace, &options->style.fields) },
		.timeless = recording->trace.timeless,
	};
	trace.order = (struct call_order){ .visit = visit_call,
					   .context = &trace,
					   .visits_ends =
						   options->call_trace == EXACT_CALLS_AND_RETURNS };
	trace.entries = (struct call_entries){ .recording = recording,
					       .options = { .filter = filter,
							    .skips = SKIPS_LATENCIES,
							    .progress = options->progress },
					       .take = call_order_take,
					       .end_batch = call_order_end_batch,
					       .context = &trace.order };

	TRY(call_entries_run(&trace.entries, err));
	*tally = trace.entries.profile.tally;
	trace.entries.profile.tally = (struct tally){ 0 };
	return output_flush(output, &trace.text, err);
}
