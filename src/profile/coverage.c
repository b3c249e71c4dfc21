/* One sweep over the binary's instructions in order of address, beside the sorted counts. */
#include "profile/coverage.h"

#include <elf.h>

#include "arch/x86/decode.h"
#include "base/search.h"
#include "image/pieces.h"
#include "profile/statements.h"

/* From `offset` on, instructions ran `change` more times, modulo 2^64. */
struct count_change {
	uint64_t offset, change;
};

struct sweep {
	struct image *image;
	enum code_mode mode;
	VEC(struct count_change) steps;
	VEC(struct count_change) branches; /* with how often each was taken */
	size_t next_step, next_branch;
	uint64_t level;
	counted_code code; /* of the current symbol */
	coverage *items;
};

static int compare_steps(const void *a, const void *b)
{
	return compare_u64(((const struct count_change *)a)->offset,
			   ((const struct count_change *)b)->offset);
}

static bool sweep_init(struct sweep *sweep, const struct edge_counts *counts)
{
	size_t size;
	const uint8_t *header = image_code(sweep->image, 0, &size);
	bool narrow = header && size >= sizeof(Elf32_Ehdr) &&
		      load_u16(header + offsetof(Elf32_Ehdr, e_machine)) == EM_386;
	sweep->mode = narrow ? CODE_MODE_32 : CODE_MODE_64;

	vec_for_each(range, &counts->ranges.list)
		if (range->from.image == sweep->image &&
		    (!vec_push(&sweep->steps, (struct count_change){ .offset = range->from.offset,
								     .change = range->count }) ||
		     !vec_push(&sweep->steps, (struct count_change){ .offset = range->to.offset + 1,
								     .change = -range->count })))
			return false;
	vec_sort(&sweep->steps, compare_steps);
	vec_for_each(edge, &counts->edges.list)
		if (edge->from.image == sweep->image &&
		    !vec_push(&sweep->branches, (struct count_change){ .offset = edge->from.offset,
								       .change = edge->count }))
			return false;
	return true;
}

static void sweep_free(struct sweep *sweep)
{
	vec_free(&sweep->steps);
	vec_free(&sweep->branches);
	vec_free(&sweep->code);
}

/* In these two, @offset never goes down. */
static uint64_t times_run(struct sweep *sweep, uint64_t offset)
{
	while (sweep->next_step < sweep->steps.count &&
	       sweep->steps.items[sweep->next_step].offset <= offset)
		sweep->level += sweep->steps.items[sweep->next_step++].change;
	return sweep->level;
}

static uint64_t times_taken(struct sweep *sweep, uint64_t offset)
{
	uint64_t taken = 0;
	for (; sweep->next_branch < sweep->branches.count; sweep->next_branch++) {
		const struct count_change *branch = &sweep->branches.items[sweep->next_branch];
		if (branch->offset > offset)
			break;
		taken += branch->offset == offset ? branch->change : 0;
	}
	return taken;
}

static bool add_line(coverage *items, struct covered line)
{
	if (!items->count)
		return vec_push(items, line);
	struct covered *last = vec_last(items);
	if (last->kind != COVERED_LINE || last->offset != line.offset || last->by_statements ||
	    last->inlined_call != line.inlined_call || last->source.line != line.source.line ||
	    last->source.file != line.source.file)
		return vec_push(items, line);
	last->count = max_u64(last->count, line.count);
	return true;
}

static void mark_inlined_call(counted_code *code, const struct inlined_range *range)
{
	size_t first = PARTITION_POINT(at, code->count, code->items[at].offset < range->start);

	for (size_t at = first; at < code->count && code->items[at].offset < range->end; at++)
		code->items[at].inlined_call = range->call;
}

static void free_ranges(inlined_ranges *ranges)
{
	vec_free(ranges);
}

static bool are_of_one_line(const struct counted_instruction *a,
			    const struct counted_instruction *b)
{
	return a->file == b->file && a->line == b->line && a->inlined_call == b->inlined_call;
}

/* How often @from led on to a later instruction up to @last. An indirect jump is taken to. */
static uint64_t times_stayed(const struct counted_instruction *from,
			     const struct counted_instruction *last)
{
	if (from == last || from->class == INSN_RETURN)
		return 0;
	if (from->class == INSN_INDIRECT_JUMP)
		return from->count;

	uint64_t taken = from->target ? min_u64(from->taken, from->count) : 0;
	bool jumps_ahead = from->target > from->offset && from->target <= last->offset;
	return min_u64(from->count - taken, from[1].count) + (jumps_ahead ? taken : 0);
}

/* As in gcov, a line runs when it is entered, and with each trip of a loop within it. So one with
 * several loops or cases ran more often than any of its instructions. */
static uint64_t count_neighbours(const struct counted_instruction *first,
				 const struct counted_instruction *last)
{
	uint64_t busiest = first->count, all = 0, stayed = 0;

	/* Clang gives the jump over an `else` to the line of the brace before it. */
	if (first->class == INSN_JUMP && first->target > last->offset)
		first++;
	for (const struct counted_instruction *at = first; at <= last; at++) {
		busiest = max_u64(busiest, at->count);
		all += at->count;
		stayed += times_stayed(at, last);
	}
	return max_u64(busiest, all - min_u64(all, stayed));
}

/* Where no statements are marked, only DWARF's inlined calls tell the copies of a line apart. */
static bool add_lines(struct image *image, const struct symbol *symbol, uint64_t function,
		      counted_code *code, coverage *items)
{
	size_t before = items->count;
	AUTO(free_ranges) inlined_ranges inlined = { 0 };

	if (!statements_count(image, symbol, function, code, items) ||
	    (items->count == before && !image_inlined_ranges(image, symbol->start, &inlined)))
		return false;
	vec_for_each(range, &inlined)
		mark_inlined_call(code, range);
	for (size_t end = 0; end < code->count;) {
		const struct counted_instruction *first = &code->items[end++];
		while (end < code->count && are_of_one_line(first, &code->items[end]))
			end++;
		struct covered line = { .kind = COVERED_LINE,
					.source = { .file = first->file, .line = first->line },
					.offset = function,
					.inlined_call = first->inlined_call,
					.count = count_neighbours(first, &code->items[end - 1]) };
		if (first->file && !add_line(items, line))
			return false;
	}
	return true;
}

/* As in gcov, the line with a function's name counts its calls. */
static bool add_function(struct image *image, const struct symbol *symbol, uint64_t calls,
			 coverage *items)
{
	/* The compiler splits this off a function, which has been counted by then. */
	const char *name = image_symbol_linkage_name(image, symbol);
	struct source_frame entry;
	struct source_function defined;
	if (strstr(name, ".part.") || !image_line_at(image, symbol->start, &entry) ||
	    !image_functions_at(image, symbol->start, &defined, 1) || !defined.name ||
	    !defined.line)
		return true;

	struct source_frame source = {
		.function = defined.linkage_name ? defined.linkage_name : defined.name,
		.file = defined.file ? defined.file : entry.file,
		.line = defined.line,
	};
	struct covered function = {
		.kind = COVERED_FUNCTION, .source = source, .offset = symbol->start, .count = calls
	};
	source.function = NULL;
	return vec_push(items, function) &&
	       add_line(items, (struct covered){ .kind = COVERED_LINE,
						 .source = source,
						 .offset = symbol->start,
						 .count = calls });
}

bool coverage_add_symbol(struct image *image, const struct symbol *symbol, counted_code *code,
			 coverage *items)
{
	uint64_t calls = code->count ? code->items->count : 0;

	/* A loop may start at the function's first instruction. */
	vec_for_each(instruction, code)
		if (instruction->target == symbol->start)
			calls -= min_u64(calls, instruction->taken);

	struct piece piece = piece_of_symbol(image, symbol);
	return add_lines(image, symbol, (piece.owner ? piece.owner : symbol)->start, code, items) &&
	       (piece.kind || add_function(image, symbol, calls, items));
}

static bool sweep_function(struct sweep *sweep, const struct symbol *symbol)
{
	size_t size;
	struct source_frame entry, source;
	const uint8_t *code = image_code(sweep->image, symbol->start, &size);
	if (!code || !image_line_at(sweep->image, symbol->start, &entry))
		return true;
	size = min_u64(size, symbol->end - symbol->start);

	struct insn instruction;
	sweep->code.count = 0;
	for (size_t at = 0; at < size; at += instruction.length) {
		uint64_t offset = symbol->start + at;
		if (!x86_decode(code + at, size - at, sweep->mode, &instruction))
			instruction = (struct insn){ .length = 1 };
		uint64_t count = times_run(sweep, offset), taken = times_taken(sweep, offset);
		bool decides = instruction.class == INSN_CONDITIONAL;
		bool has_line = image_line_at(sweep->image, offset, &source);
		struct counted_instruction counted = {
			.offset = offset,
			.count = count,
			.taken = min_u64(taken, count),
			.target = decides || instruction.class == INSN_JUMP
					  ? offset + instruction.length + instruction.displacement
					  : 0,
			.class = instruction.class,
			.file = has_line ? source.file : NULL,
			.line = has_line ? source.line : 0,
		};
		if (!vec_push(&sweep->code, counted))
			return false;
		if (!has_line)
			continue;
		struct covered branch = { .kind = COVERED_BRANCH,
					  .source = source,
					  .offset = offset,
					  .count = count,
					  .taken = counted.taken };
		if (decides && !vec_push(sweep->items, branch))
			return false;
	}
	return coverage_add_symbol(sweep->image, symbol, &sweep->code, sweep->items);
}

/* 0 if they are to be one item. */
static int compare_subjects(const struct covered *a, const struct covered *b)
{
	int order = a->source.file == b->source.file ? 0 : strcmp(a->source.file, b->source.file);
	if (!order)
		order = compare_u64(a->kind, b->kind);
	if (!order)
		order = compare_u64(a->source.line, b->source.line);
	if (order || a->kind == COVERED_LINE)
		return order;
	return a->kind == COVERED_FUNCTION ? strcmp(a->source.function, b->source.function)
					   : compare_u64(a->offset, b->offset);
}

static int compare_items(const void *a, const void *b)
{
	const struct covered *first = a, *second = b;
	int order = compare_subjects(first, second);
	if (!order)
		order = compare_u64(first->offset, second->offset);
	if (!order)
		order = compare_u64(second->by_statements, first->by_statements);
	if (!order)
		order = compare_u64(first->inlined_call, second->inlined_call);
	return order ? order : compare_u64(second->count, first->count);
}

/* Whether @item, which is next in order, counts other executions of the line than @before. */
static bool is_another_copy(const struct covered *item, const struct covered *before)
{
	return item->offset != before->offset || item->by_statements ||
	       (!before->by_statements && item->inlined_call != before->inlined_call);
}

/* Within one function, a line's count is that of its statements in each piece, or else of the
 * busiest row of instructions of each inlined call. Functions add up. A line that left no
 * instruction is dropped: its marks lie wherever the next code does. */
void coverage_merge(coverage *items)
{
	size_t kept = 0;
	vec_sort(items, compare_items);
	for (size_t at = 0; at < items->count;) {
		struct covered sum = items->items[at++], counted = sum;
		bool has_code = !sum.by_statements;
		for (; at < items->count && !compare_subjects(&sum, &items->items[at]); at++) {
			const struct covered *item = &items->items[at];
			has_code |= !item->by_statements;
			if (is_another_copy(item, &counted)) {
				sum.count += item->count;
				counted = *item;
			}
		}
		if (has_code)
			items->items[kept++] = sum;
	}
	items->count = kept;
}

int coverage_build(const struct edge_counts *counts, struct image *image, struct hind_error *err,
		   coverage *out)
{
	AUTO(sweep_free) struct sweep sweep = { .image = image, .items = out };
	if (!sweep_init(&sweep, counts))
		return fail_memory(err);

	size_t count;
	const struct symbol *symbols = image_symbols(image, &count);
	uint64_t reached = 0;
	for (size_t at = 0; at < count; at++) {
		if (symbols[at].start < reached)
			continue;
		if (!sweep_function(&sweep, &symbols[at]))
			return fail_memory(err);
		reached = symbols[at].end;
	}
	coverage_merge(out);
	return 0;
}

void coverage_free(coverage *items)
{
	vec_free(items);
}
