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

struct call_rows {
	const struct system *system;
	struct table_writer *writer;
	VEC(uint32_t) depths; /* by path; the root's is 0 */
};

static bool learn_depths(struct call_rows *rows, const struct call_tree *tree)
{
	while (rows->depths.count < tree->nodes.count) {
		size_t path = rows->depths.count;
		uint32_t depth = path ? rows->depths.items[tree->nodes.items[path].parent] + 1 : 0;
		if (!vec_push(&rows->depths, depth))
			return false;
	}
	return true;
}

static int add_row(void *context, const struct call *call, const struct call_tree *tree,
		   struct hind_error *err)
{
	struct call_rows *rows = context;
	if (!learn_depths(rows, tree))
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
		datum_number(rows->depths.items[node->parent]),
		datum_number(call->path),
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
	TRY(profile_settle(recording, &options, err, &job->profile));
	size_t count = COUNT_OF(columns) - (job->profile.times_pauses ? 0 : PAUSE_COLUMNS);
	TRY(table_begin(writer, columns, count, err));

	struct call_rows rows = { .system = recording->system, .writer = writer };
	const struct call_sink sink = { .call = add_row, .context = &rows };
	int status = profile_replay(recording, &options, &sink, err, &job->profile);
	vec_free(&rows.depths);
	return status;
}

const struct table_kind calls_table = { .name = "calls", .fill = fill };
