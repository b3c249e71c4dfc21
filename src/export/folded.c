/* "a;b;c count", a line for each call path, as flame graph tools read it. */
#include "base/escape.h"
#include "export/exporter.h"

static void add_frame(struct text *path, const char *name)
{
	size_t start = path->size;

	text_name(path, name, 0);
	for (size_t i = start; i < path->size; i++)
		if (path->bytes[i] == ';')
			path->bytes[i] = ':';
}

/* The depth down to which the lines fit the budget, or 0 when out of memory. */
static uint32_t deepest_line(const struct call_outline *outline)
{
	enum { ALLOWED_PER_PATH = 64 };
	size_t count = outline->tree->nodes.count;
	AUTO_FREE uint32_t *paths_by_depth = calloc(count + 1, sizeof(*paths_by_depth));
	if (!paths_by_depth)
		return 0;

	for (size_t i = 0; i < count; i++)
		paths_by_depth[outline->nodes[i].depth]++;
	uint64_t left = max_u64(EXPORT_FRAME_BUDGET, count * ALLOWED_PER_PATH), depth = 1;
	for (; depth < count && paths_by_depth[depth + 1] * (depth + 1) <= left; depth++)
		left -= paths_by_depth[depth + 1] * (depth + 1);
	return depth;
}

static int write_paths(struct export_job *job, const struct call_outline *outline,
		       struct hind_error *err)
{
	AUTO_TEXT struct text path = { 0 }, lines = { 0 };
	uint32_t depth = 0, deepest = deepest_line(outline);
	bool shortened = false;
	if (!deepest)
		return fail_memory(err);

	for (uint32_t index = CALL_TREE_ROOT;
	     (index = call_outline_next(outline, index, depth == deepest)); depth++) {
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

		bool is_cut = depth + 1 == deepest && outline->nodes[index].first_child;
		struct weight spent = is_cut ? outline->nodes[index].total : node->self;
		uint64_t weight = export_weighs_amounts(job) ? spent.amount : spent.count;
		shortened |= is_cut;
		if (!weight)
			continue;
		text_bytes(&lines, path.bytes, path.size);
		text_char(&lines, ' ');
		text_unsigned(&lines, weight, 0);
		text_char(&lines, '\n');
		TRY(output_drain(job->output, &lines, err));
	}
	if (shortened)
		text_printf(&job->notes,
			    "call paths over %u deep are counted with their caller at that depth\n",
			    deepest);
	return output_flush(job->output, &lines, err);
}

static int write_folded(struct export_job *job, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };

	TRY(export_build_profile(job, err));
	TRY(call_outline_make(&job->profile.tree, err, &outline));
	return write_paths(job, &outline, err);
}

const struct exporter folded_exporter = {
	.name = "folded", .extensions = ".folded", .binary = false, .write = write_folded
};
