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

static int write_paths(const struct export_job *job, const struct call_outline *outline,
		       struct hind_error *err)
{
	AUTO_TEXT struct text path = { 0 }, lines = { 0 };
	uint32_t depth = 0;

	for (uint32_t index = CALL_TREE_ROOT; (index = call_outline_next(outline, index, false));
	     depth++) {
		const struct call_node *node = &outline->tree->nodes.items[index];
		for (; depth >= outline->nodes[index].depth; depth--) {
			const char *last = depth > 1 ? memrchr(path.bytes, ';', path.size) : NULL;
			path.size = last ? last - path.bytes : 0;
		}
		text_string(&path, depth ? ";" : "");
		add_frame(&path, node->function->name);
		if (path.failed)
			return fail_memory(err);

		uint64_t weight = job->options.by_time ? node->self.amount : node->self.count;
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

	TRY(export_build_profile(job, err));
	TRY(call_outline_make(&job->profile.tree, err, &outline));
	return write_paths(job, &outline, err);
}

const struct exporter folded_exporter = { "folded", ".folded", false, write_folded };
