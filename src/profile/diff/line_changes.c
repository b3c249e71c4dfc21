#include "base/sort.h"
#include "profile/diff/comparison.h"
#include "profile/diff/line_pairs.h"

/* The lines of one pair of functions. */
struct function_lines {
	compared_lines sides[SIDES];
	struct table numbers; /* by file, and by line and side */
};

static void function_lines_free(struct function_lines *lines)
{
	vec_free(&lines->sides[SIDE_A]);
	vec_free(&lines->sides[SIDE_B]);
	table_free(&lines->numbers);
}

/* NULL when out of memory. */
static struct compared_line *line_of(struct function_lines *lines, int side, const char *file,
				     uint32_t line)
{
	struct table_entry *entry =
		table_insert(&lines->numbers, (uintptr_t)file, (uint64_t)line * SIDES + side);

	if (entry && !entry->number &&
	    vec_push(&lines->sides[side], (struct compared_line){ .file = file, .line = line }))
		entry->number = lines->sides[side].count;
	return entry && entry->number ? &lines->sides[side].items[entry->number - 1] : NULL;
}

static uint64_t owner_at(struct image *image, uint64_t offset)
{
	struct source_frame frames[2];
	bool is_inlined = image_source_at(image, offset, frames, COUNT_OF(frames)) > 1;
	const char *name = is_inlined ? frames->function : NULL;

	return name ? hash_bytes(name, strlen(name)) : 0;
}

/* Lines that did not run help to place those that did. False when out of memory. */
static bool add_code(struct function_lines *lines, int side, const struct function *function,
		     struct source_paths *paths)
{
	const struct symbol *symbol = function->origin ? function->origin->symbol : NULL;
	size_t size = 0;
	const uint8_t *code = symbol ? image_code(function->image, symbol->start, &size) : NULL;
	struct source_frame source;

	if (!code || !image_line_at(function->image, symbol->start, &source))
		return true;
	size = min_u64(size, symbol->end - symbol->start);
	struct instruction_shape shape;
	for (size_t at = 0; at < size; at += shape.length) {
		shape = instruction_shape_of(code + at, size - at);
		if (!image_line_at(function->image, symbol->start + at, &source))
			continue;
		const char *file = source_path_of(paths, source.file);
		struct compared_line *line = file ? line_of(lines, side, file, source.line) : NULL;
		if (!line)
			return false;
		if (!line->instructions++)
			line->owner = owner_at(function->image, symbol->start + at);
		line->shape += hash_pair(shape.bits, 0);
		uint8_t *count = &line->opcodes[hash_pair(shape.opcode, 0) % OPCODE_CLASSES];
		*count += *count < UINT8_MAX;
	}
	return true;
}

static bool add_change(const struct function_pair *pair, const struct compared_line *a,
		       const struct compared_line *b, struct changes *out)
{
	const struct compared_line *lines[SIDES] = { a, b };
	struct cost_change change = { .function = pair };

	for (int side = 0; side < SIDES; side++) {
		if (!lines[side])
			continue;
		change.file = lines[side]->file;
		change.lines[side] = lines[side]->line;
		change.values[side][MEASURE_SELF_COUNT] = lines[side]->self.count;
		change.values[side][MEASURE_SELF_AMOUNT] = lines[side]->self.amount;
		change.values[side][MEASURE_OFF_CPU] = lines[side]->off_cpu;
	}
	return !((a && a->ran) || (b && b->ran)) || vec_push(&out->list, change);
}

/* Each side's lines by the index of their pair of functions, and how many have been taken. */
struct line_queues {
	struct keyed *lines[SIDES];
	size_t taken[SIDES];
};

static void line_queues_free(struct line_queues *queues)
{
	free(queues->lines[SIDE_A]);
	free(queues->lines[SIDE_B]);
}

static bool add_costs(const struct compared_profile *own, int side,
		      const struct function_pair *pair, struct line_queues *queues,
		      struct function_lines *lines)
{
	const struct keyed *all = queues->lines[side];

	for (size_t *at = &queues->taken[side];
	     *at < own->event_lines->lines.count && all[*at].key <= pair->shown.index; ++*at) {
		const struct line_cost *cost = all[*at].pointer;
		if (all[*at].key < pair->shown.index)
			continue;
		struct compared_line *line = line_of(lines, side, cost->file, cost->line);
		if (!line)
			return false;
		line->ran = true;
		weight_add(&line->self, line_weight(own->event_lines, cost));
		line->off_cpu += cost->cost.paused.off_cpu;
	}
	return true;
}

static bool add_function(struct comparison *comparison, const struct function_pair *pair,
			 struct line_queues *queues, struct changes *out)
{
	AUTO(function_lines_free) struct function_lines lines = { 0 };
	const struct file_pair *file = pair->file;
	bool is_rebuilt =
		file && file->is_rebuilt && pair->members[SIDE_A] && pair->members[SIDE_B];

	for (int side = 0; side < SIDES; side++) {
		struct compared_profile *own = &comparison->sides[side];
		for (const struct paired_function *at = pair->members[side]; is_rebuilt && at;
		     at = at->next)
			if (!add_code(&lines, side, at->total->function, &own->lines.paths))
				return false;
		if (!add_costs(own, side, pair, queues, &lines))
			return false;
	}
	if (!compared_lines_pair(lines.sides, is_rebuilt))
		return false;

	/* One build has each line on both sides, whether or not it ran. */
	bool is_one_build =
		file && !file->is_rebuilt && file->images[SIDE_A] && file->images[SIDE_B];
	for (int side = 0; side < SIDES; side++) {
		vec_for_each(line, &lines.sides[side]) {
			struct compared_line idle = { .file = line->file, .line = line->line };
			const struct compared_line *other = line->partner  ? line->partner
							    : is_one_build ? &idle
									   : NULL;
			if (side == SIDE_A ? !add_change(pair, line, other, out)
					   : !line->partner && !add_change(pair, other, line, out))
				return false;
		}
	}
	return true;
}

int changes_by_line(struct comparison *comparison, const struct change_options *options,
		    struct hind_error *err, struct changes *out)
{
	AUTO(line_queues_free) struct line_queues queues = { 0 };

	for (int side = 0; side < SIDES; side++) {
		const struct event_lines *event = comparison->sides[side].event_lines;
		struct keyed *lines = queues.lines[side] =
			calloc(event->lines.count + 1, sizeof(*lines));
		for (size_t i = 0; lines && i < event->lines.count; i++) {
			struct line_cost *line = &event->lines.items[i];
			lines[i] = (struct keyed){ .key = function_pair_of(&comparison->functions,
									   side, line->function)
								  ->shown.index,
						   .pointer = line };
		}
		if (!lines || !sort_keyed(lines, event->lines.count))
			return fail_memory(err);
	}
	vec_for_each(pair, &comparison->functions.list)
		if (function_pair_is_chosen(*pair, options) &&
		    !add_function(comparison, *pair, &queues, out))
			return fail_memory(err);
	changes_rank(out, options);
	return 0;
}
