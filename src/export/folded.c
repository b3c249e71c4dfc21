/* "a;b;c count", a line for each call path, as flame graph tools read it. */
#include "base/escape.h"
#include "export/exporter.h"
#include "stacks/fold.h"

static void add_frame(struct text *path, const char *name)
{
	size_t start = path->size;

	text_name(path, name, 0);
	for (size_t i = start; i < path->size; i++)
		if (path->bytes[i] == ';')
			path->bytes[i] = ':';
}

/* A line's weight and end, and a line for its time off the processor as well if it has any. */
enum { LINE_END_BYTES = 22, OFF_CPU_BYTES = 10 };

/* Fills @sizes with the most that each path's lines can take. */
static int measure_lines(const struct call_tree *tree, uint64_t *sizes, struct hind_error *err)
{
	AUTO(table_free) struct table frame_sizes = { 0 };
	AUTO_TEXT struct text frame = { 0 };

	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		struct table_entry *known =
			table_insert(&frame_sizes, (uintptr_t)node->function, 0);
		if (!known)
			return fail_memory(err);
		if (!known->number) {
			frame.size = 0;
			add_frame(&frame, function_label(node->function));
			known->number = frame.size + 1;
		}
		sizes[i] = sizes[node->parent] + known->number;
	}
	for (size_t i = 1; i < tree->nodes.count; i++)
		sizes[i] += LINE_END_BYTES + (call_tree_paused(tree, i).off_cpu
						      ? sizes[i] + OFF_CPU_BYTES + LINE_END_BYTES
						      : 0);
	return frame.failed ? fail_memory(err) : 0;
}

/* Each line spells out its whole path, so deep ones would make the file quadratic. */
static int fold_to_size(struct export_job *job, struct hind_error *err)
{
	const struct export_options *options = &job->options;
	struct profile *profile = &job->profile;
	if (options->max_size == NO_SIZE_GIVEN && !options->profile.max_paths)
		return 0;

	AUTO_FREE uint64_t *sizes = calloc(profile->tree.nodes.count, sizeof(*sizes));
	AUTO_FREE uint32_t *kept = calloc(profile->tree.nodes.count, sizeof(*kept));
	uint64_t room = options->max_size == NO_SIZE_GIVEN ? USUAL_MAX_SIZE : options->max_size;
	if (!sizes || !kept)
		return fail_memory(err);
	TRY(measure_lines(&profile->tree, sizes, err));
	if (!call_tree_keep_heaviest(&profile->tree, sizes, room, kept))
		return fail_memory(err);
	return profile_fold(profile, SKIPS_FUNCTION_TOTALS, NULL, kept, err);
}

static int write_paths(struct export_job *job, const struct call_outline *outline,
		       struct hind_error *err)
{
	AUTO_TEXT struct text path = { 0 }, lines = { 0 };
	uint32_t depth = 0;

	for (uint32_t index = CALL_TREE_ROOT; (index = call_outline_next(outline, index, false));
	     depth++) {
		const struct call_node *node = &outline->tree->nodes.items[index];
		for (; depth >= outline->nodes[index].depth; depth--) {
			const char *last = depth > 1 && path.bytes
						   ? memrchr(path.bytes, ';', path.size)
						   : NULL;
			path.size = last ? last - path.bytes : 0;
		}
		text_string(&path, depth ? ";" : "");
		add_frame(&path, function_label(node->function));
		if (path.failed)
			return fail_memory(err);

		uint64_t weight = export_weighs_amounts(job) ? node->self.amount : node->self.count;
		if (!weight)
			continue;
		text_bytes(&lines, path.bytes, path.size);
		text_char(&lines, ' ');
		text_unsigned(&lines, weight, 0);
		text_char(&lines, '\n');
		TRY(output_drain(job->output, &lines, err));
	}
	return output_flush(job->output, &lines, err);
}

static int write_folded(struct export_job *job, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };

	job->options.profile.needs_no_times = job->options.weight != WEIGHT_AMOUNT;
	TRY(export_build_profile(job, SKIPS_LATENCIES | SKIPS_FUNCTION_TOTALS, NULL, err));
	TRY(fold_to_size(job, err));
	TRY(export_outline_paths(job, err, &outline));
	return write_paths(job, &outline, err);
}

const struct exporter folded_exporter = { .name = "folded",
					  .extensions = ".folded",
					  .binary = false,
					  .write = write_folded,
					  .takes = TAKES_PROFILE | TAKES_WEIGHT | TAKES_MAX_SIZE };
