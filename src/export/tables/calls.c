/* A row for each call in a PT trace, in each thread's order of return. */
#include "export/tables/columns.h"
#include "export/tables/tables.h"

static const struct column columns[] = {
	{ .name = "id", .type = DATUM_SIGNED },
	{ .name = "parent_id", .type = DATUM_SIGNED },
	{ .name = "cpu", .type = DATUM_SIGNED },
	{ .name = "pid", .type = DATUM_SIGNED },
	{ .name = "tid", .type = DATUM_SIGNED },
	{ .name = "comm", .type = DATUM_TEXT },
	{ .name = "function", .type = DATUM_TEXT },
	{ .name = "dso", .type = DATUM_TEXT },
	{ .name = "caller", .type = DATUM_TEXT },
	{ .name = "depth", .type = DATUM_SIGNED },
	{ .name = "call_path_id", .type = DATUM_SIGNED },
	{ .name = "call_time", .type = DATUM_UNSIGNED },
	{ .name = "return_time", .type = DATUM_UNSIGNED },
	{ .name = "duration_ns", .type = DATUM_SIGNED },
	{ .name = "instructions", .type = DATUM_SIGNED },
	{ .name = "branches", .type = DATUM_SIGNED },
	{ .name = "cycles", .type = DATUM_SIGNED },
	{ .name = "flags", .type = DATUM_SIGNED },
	{ .name = "recorder_ns", .type = DATUM_SIGNED },
	{ .name = "off_cpu_ns", .type = DATUM_SIGNED },
};

/* The last ones, which only a translated recording has. */
enum { PAUSE_COLUMNS = 2 };

struct path_facts {
	uint64_t id;
	uint32_t depth; /* the root's is 0 */
};

struct call_rows {
	const struct system *system;
	struct table_writer *writer;
	const struct table_sink *sink; /* or NULL */
	bool is_cut_by_steps, is_before_slice;
	VEC(struct path_facts) paths;
};

/* A pass from a checkpoint numbers paths in its own way, so slices know them by their names. */
static uint64_t hash_path(uint64_t parent, const struct function *function)
{
	uint64_t place = hash_pair(parent, hash_bytes(function->dso, strlen(function->dso)));
	return hash_pair(place, hash_bytes(function->name, strlen(function->name))) >> 1;
}

static bool learn_paths(struct call_rows *rows, const struct call_tree *tree)
{
	if (!vec_extend_to(&rows->paths, 1))
		return false;
	while (rows->paths.count < tree->nodes.count) {
		const struct call_node *node = &tree->nodes.items[rows->paths.count];
		struct path_facts parent = rows->paths.items[node->parent];
		struct path_facts path = { .id = rows->paths.count, .depth = parent.depth + 1 };
		if (rows->is_cut_by_steps)
			path.id = hash_path(parent.id, node->function);
		if (!vec_push(&rows->paths, path))
			return false;
	}
	return true;
}

static bool wants_function(void *context, const struct function *function)
{
	const struct call_rows *rows = context;
	return table_number(rows->sink->functions, (uintptr_t)function, 0);
}

static int add_row(void *context, const struct call *call, const struct call_tree *tree,
		   struct hind_error *err)
{
	struct call_rows *rows = context;
	if (rows->is_cut_by_steps ? rows->is_before_slice : !table_wants_next_row(rows->writer))
		return 0;
	if (!learn_paths(rows, tree))
		return fail_memory(err);

	const struct call_node *node = &tree->nodes.items[call->path];
	const struct function *caller = tree->nodes.items[node->parent].function;
	const struct thread *thread = call->thread;
	uint64_t time = call->start.time, until;
	const char *comm = system_comm(rows->system, thread, time ? time : END_OF_TIME, &until);
	const struct datum row[COUNT_OF(columns)] = {
		datum_number(call->id),
		datum_if(call->parent_id, call->parent_id),
		datum_id(call->cpu),
		datum_id(thread->pid),
		datum_id(thread->tid),
		table_comm(thread->tid, comm),
		datum_text(node->function->name),
		datum_text(node->function->image ? image_describe(node->function->image)->path
						 : NULL),
		datum_text(caller ? caller->name : NULL),
		datum_number(rows->paths.items[node->parent].depth),
		datum_number(rows->paths.items[call->path].id),
		datum_if(time, time),
		datum_if(time, time + call->spent.time),
		datum_if(time, latency_of(&call->spent)),
		datum_number(call->spent.instructions),
		datum_number(call->spent.branches),
		datum_number(call->spent.cycles),
		datum_number(call->flags),
		datum_number(call->spent.paused.recorder),
		datum_number(call->spent.paused.off_cpu),
	};
	return table_add_row(rows->writer, row, err);
}

static uint64_t first_id_of(const struct table_sink *sink, uint64_t slice)
{
	if (slice == sink->slices)
		return UINT64_MAX;
	return (uint64_t)((unsigned __int128)sink->last_call_id * slice / sink->slices);
}

/* Each call ends in one step of the pass, and the last id that was given before a step says which
 * slice has it. So slices are about equally long, need no times, and can start at a checkpoint. */
static int replay_slice(struct export_job *job, const struct profile_options *options,
			const struct call_sink *sink, struct call_rows *rows,
			struct hind_error *err)
{
	uint64_t first = first_id_of(rows->sink, rows->sink->slice);
	uint64_t end = first_id_of(rows->sink, rows->sink->slice + 1);
	struct pass_options replay = pass_options_of(options);
	struct stack_pass *pass;
	int status = 1;

	replay.start = profile_checkpoint_before(&job->profile, END_OF_TIME, first);
	TRY(stack_pass_open(job->recording, &replay, sink, &job->profile, err, &pass));
	while (status > 0 && stack_pass_last_id(pass) < end) {
		rows->is_before_slice = stack_pass_last_id(pass) < first;
		status = stack_pass_step(pass, err);
	}
	stack_pass_close(pass);
	TRY(status);
	return function_set_check(job->profile.functions, err);
}

static int fill(struct export_job *job, struct table_writer *writer, struct hind_error *err)
{
	const struct recording *recording = job->recording;
	if (!recording->has_flow)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has no Intel PT trace, and so no calls; try --table samples",
			    recording->name);

	struct profile_options options = { .filter = job->options.profile.filter,
					   .progress = job->options.profile.progress,
					   .rules = job->options.profile.rules,
					   .skips = SKIPS_LATENCIES };
	const struct table_sink *part = table_sink_of(writer);
	if (part)
		profile_init_from(&job->profile, part->settled);
	else
		TRY(profile_settle(recording, &options, err, &job->profile));
	bool has_pauses = (part ? part->settled : &job->profile)->times_pauses;
	TRY(table_begin(writer, columns, COUNT_OF(columns) - (has_pauses ? 0 : PAUSE_COLUMNS),
			err));

	/* The checkpoints were made with no filter. */
	struct call_rows rows = { .system = recording->system,
				  .writer = writer,
				  .sink = part,
				  .is_cut_by_steps = part && part->slices > 1 &&
						     filter_is_empty(options.filter) };
	const struct call_sink sink = { .wants = part && part->functions ? wants_function : NULL,
					.call = add_row,
					.context = &rows };
	int status = rows.is_cut_by_steps
			     ? replay_slice(job, &options, &sink, &rows, err)
			     : profile_replay(recording, &options, &sink, err, &job->profile);
	vec_free(&rows.paths);
	return status;
}

static size_t list_columns(struct column *out)
{
	memcpy(out, columns, sizeof(columns));
	return COUNT_OF(columns);
}

const struct table_kind calls_table = {
	.name = "calls", .list_columns = list_columns, .fill = fill, .takes = TAKES_STACK_RULES
};
