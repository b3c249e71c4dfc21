#include "profile/annotation/steps.h"
#include "profile/coverage.h"

struct line_finder {
	struct annotation *annotation;
	struct table numbers;	   /* of the lines, by file and line */
	struct table call_numbers; /* by the call that it lies in, its line and its function */
	struct table spellings;
};

static void line_finder_free(struct line_finder *finder)
{
	table_free(&finder->numbers);
	table_free(&finder->call_numbers);
	table_free(&finder->spellings);
}

/* Sets *@out to NO_INDEX if @frame has no line. */
static bool add_line(struct line_finder *finder, const struct source_frame *frame, bool is_inlined,
		     uint32_t *out)
{
	struct annotation *annotation = finder->annotation;

	*out = NO_INDEX;
	if (!frame->file || !frame->line)
		return true;
	struct annotated_line new = { .file = source_path_of(&annotation->paths, frame->file),
				      .line = frame->line,
				      .function = frame->function ? frame->function
								  : annotation->function->name,
				      .is_inlined = is_inlined };
	struct table_entry *spelling =
		new.file ? table_insert(&finder->spellings, (uintptr_t) new.file, 0) : NULL;
	if (!spelling)
		return false;
	spelling->pointer = (void *)frame->file;

	uint64_t number = table_intern(&finder->numbers, (uintptr_t) new.file, new.line);
	if (!number || (number > annotation->lines.count && !vec_push(&annotation->lines, new)))
		return false;
	*out = number - 1;
	struct annotated_line *line = &annotation->lines.items[*out];
	if (line->is_inlined && !is_inlined) {
		line->is_inlined = false;
		line->function = new.function;
	}
	return true;
}

/* Moves @instruction into the call of @function at @line. */
static bool enter_call(struct line_finder *finder, struct annotated_instruction *instruction,
		       const char *function, uint32_t line)
{
	struct annotation *annotation = finder->annotation;
	struct inlined_call new = { .function = function ? function : "[unknown]",
				    .parent = instruction->inlined_call,
				    .line = line };
	uint64_t number = table_intern(&finder->call_numbers, (uint64_t) new.parent << 32 | line,
				       (uintptr_t) new.function);
	if (!number || (number > annotation->inlined_calls.count &&
			!vec_push(&annotation->inlined_calls, new)))
		return false;

	instruction->inlined_call = number - 1;
	code_cost_add(&annotation->inlined_calls.items[number - 1].cost, &instruction->cost);
	return true;
}

static uint64_t offset_of(const struct annotated_instruction *instruction)
{
	return mapping_offset(instruction->place.mapping, instruction->place.ip);
}

static bool place_instruction(struct line_finder *finder, struct annotated_instruction *instruction)
{
	struct source_frame frames[MOST_INLINED + 1];
	size_t count = instruction->code
			       ? image_source_at(instruction->place.mapping->image,
						 offset_of(instruction), frames, COUNT_OF(frames))
			       : 0;

	for (size_t at = count; at--;) {
		uint32_t line;
		if (!add_line(finder, &frames[at], at + 1 < count, &line) ||
		    (at && !enter_call(finder, instruction, frames[at - 1].function, line)))
			return false;
		instruction->line = line;
	}
	if (instruction->line == NO_INDEX)
		return true;

	struct annotated_line *line = &finder->annotation->lines.items[instruction->line];
	line->has_code = true;
	line->executions = max_u64(line->executions, instruction->cost.passes);
	code_cost_add(&line->cost, &instruction->cost);
	return true;
}

/* The versions of code that changed count as one. */
static bool list_piece(const struct annotation *annotation, const struct annotated_piece *piece,
		       counted_code *code)
{
	for (uint32_t at = piece->first_instruction; at < piece->end_instruction; at++) {
		const struct annotated_instruction *own = &annotation->instructions.items[at];
		const struct insn *decoded = &own->decoded;
		uint64_t offset = piece->offset + own->address - piece->start;
		struct source_frame source;
		if (!image_line_at(piece->place.mapping->image, offset, &source))
			source = (struct source_frame){ 0 };
		bool jumps = decoded->class == INSN_CONDITIONAL || decoded->class == INSN_JUMP;
		struct counted_instruction new = {
			.offset = offset,
			.target = jumps ? offset + decoded->length + decoded->displacement : 0,
			.class = decoded->class,
			.file = source.file,
			.line = source.line,
		};
		if ((!code->count || vec_last(code)->offset != offset) && !vec_push(code, new))
			return false;
		vec_last(code)->count += own->cost.self.count;
		vec_last(code)->taken += own->cost.taken;
	}
	return true;
}

static bool cover_pieces(const struct annotation *annotation, coverage *items)
{
	counted_code code = { 0 };
	bool fits = true;

	vec_for_each(piece, &annotation->pieces) {
		code.count = 0;
		if (fits && piece->symbol)
			fits = list_piece(annotation, piece, &code) &&
			       coverage_add_symbol(piece->place.mapping->image, piece->symbol,
						   &code, items);
	}
	vec_free(&code);
	coverage_merge(items);
	return fits;
}

/* An optimiser moves and copies instructions, so the busiest of a line may not have its count. */
static bool count_as_coverage(struct line_finder *finder)
{
	struct annotation *annotation = finder->annotation;
	AUTO(coverage_free) coverage items = { 0 };
	const char *own_name = NULL;

	vec_for_each(line, &annotation->lines)
		own_name = own_name || line->is_inlined ? own_name : line->function;
	if (!cover_pieces(annotation, &items))
		return false;
	vec_for_each(item, &items) {
		struct source_frame source = item->source;
		uint32_t index;
		if (item->kind != COVERED_LINE)
			continue;
		/* Only the line with the function's name can be new. */
		size_t known = annotation->lines.count;
		source.function = own_name;
		if (!add_line(finder, &source, true, &index))
			return false;
		if (index == NO_INDEX)
			continue;
		struct annotated_line *line = &annotation->lines.items[index];
		line->is_inlined &= index < known;
		line->has_code = true;
		line->executions = item->count;
	}
	return true;
}

static int compare_lines(const void *left, const void *right, void *own_file)
{
	const struct annotated_line *a = left, *b = right;
	int order = compare_u64(a->is_inlined, b->is_inlined);
	if (!order)
		order = compare_u64(a->file != own_file, b->file != own_file);
	if (!order)
		order = strcmp(a->file, b->file);
	return order ? order : compare_u64(a->line, b->line);
}

/* @numbers has the new index of each line, by its old one. */
static void renumber(const uint32_t *numbers, uint32_t *line)
{
	if (*line != NO_INDEX)
		*line = numbers[*line];
}

static bool arrange_lines(struct line_finder *finder, const struct annotation_options *options)
{
	struct annotation *annotation = finder->annotation;
	AUTO_FREE uint32_t *numbers = calloc(annotation->lines.count, sizeof(*numbers));
	if (!numbers)
		return false;

	qsort_r(annotation->lines.items, annotation->lines.count, sizeof(*annotation->lines.items),
		compare_lines, (void *)annotation->lines.items->file);
	if (!options->skips_source_files &&
	    !annotation_read_source(annotation, options, &finder->spellings))
		return false;

	vec_for_each(line, &annotation->lines) {
		uint64_t number = table_number(&finder->numbers, (uintptr_t)line->file, line->line);
		if (number && !line->is_context)
			numbers[number - 1] = line - annotation->lines.items;
	}
	vec_for_each(instruction, &annotation->instructions)
		renumber(numbers, &instruction->line);
	vec_for_each(call, &annotation->inlined_calls)
		renumber(numbers, &call->line);
	return true;
}

bool annotation_add_lines(struct annotation *annotation, const struct annotation_options *options)
{
	AUTO(line_finder_free) struct line_finder finder = { .annotation = annotation };

	vec_for_each(instruction, &annotation->instructions)
		if (!place_instruction(&finder, instruction))
			return false;
	if (!annotation->lines.count)
		return true;
	return (!(annotation->measures & MEASURES_TRACE) || count_as_coverage(&finder)) &&
	       arrange_lines(&finder, options);
}
