#include "profile/statements.h"

#include "arch/instruction.h"

enum { LONGEST_WALK = 128 }; /* in instructions */

/* One copy of a statement. */
struct counted_mark {
	struct statement source;
	uint64_t count;
	uint64_t continued; /* of those, how often it came next after a mark of its own statement */
};

/* What is known of the place before an instruction. */
struct arrival {
	uint64_t jumps;		   /* to it, from within the function */
	struct counted_mark *mark; /* its first, or NULL */
	uint32_t search;	   /* the last that came here */
};

struct statement_counter {
	const counted_code *code;
	struct arrival *arrivals; /* by instruction */
	VEC(struct counted_mark) marks;
	struct table busiest; /* by file and line: the instruction that ran most */
	uint32_t search;
	size_t *unsearched; /* room for every instruction */
};

static void counter_free(struct statement_counter *counter)
{
	free(counter->arrivals);
	free(counter->unsearched);
	vec_free(&counter->marks);
	table_free(&counter->busiest);
}

static int compare_offset(const void *offset, const void *instruction)
{
	return compare_u64(*(const uint64_t *)offset,
			   ((const struct counted_instruction *)instruction)->offset);
}

/* The number of instructions if none starts at @offset. */
static size_t index_at(const counted_code *code, uint64_t offset)
{
	const struct counted_instruction *found =
		bsearch(&offset, code->items, code->count, sizeof(*code->items), compare_offset);
	return found ? (size_t)(found - code->items) : code->count;
}

static bool is_call(const struct counted_instruction *instruction)
{
	return instruction->class == INSN_CALL || instruction->class == INSN_INDIRECT_CALL;
}

static bool survey_code(struct statement_counter *counter)
{
	vec_for_each(instruction, counter->code) {
		if (instruction->target)
			counter->arrivals[index_at(counter->code, instruction->target)].jumps +=
				instruction->taken;
		struct table_entry *busiest = table_insert(
			&counter->busiest, (uintptr_t)instruction->file, instruction->line);
		if (!busiest)
			return false;
		const struct counted_instruction *known = busiest->pointer;
		if (!known || instruction->count > known->count)
			busiest->pointer = instruction;
	}
	return true;
}

/* A mark at a jump's target may be from before the label, as is that of a loop's initialiser. The
 * line table does not say, so jumps count only as far as the line's instructions bear them out. */
static void add_mark(struct statement_counter *counter, struct statement source)
{
	size_t at = index_at(counter->code, source.offset);
	if (at == counter->code->count)
		return;
	struct arrival *arrival = &counter->arrivals[at];
	uint64_t count = counter->code->items[at].count;
	uint64_t without_jumps = count - min_u64(count, arrival->jumps);
	const struct counted_instruction *busiest =
		table_pointer(&counter->busiest, (uintptr_t)source.file, source.line);

	struct counted_mark *mark = &counter->marks.items[counter->marks.count++];
	*mark = (struct counted_mark){
		.source = source,
		.count = busiest ? min_u64(count, max_u64(without_jumps, busiest->count)) : count
	};
	arrival->mark = arrival->mark ? arrival->mark : mark;
}

static int compare_lines(const struct statement *a, const struct statement *b)
{
	int order = compare_u64((uintptr_t)a->file, (uintptr_t)b->file);
	return order ? order : compare_u64(a->line, b->line);
}

static int compare_marks(const void *left, const void *right)
{
	const struct counted_mark *a = left, *b = right;
	int order = compare_lines(&a->source, &b->source);
	return order ? order : compare_u64(a->source.column, b->source.column);
}

static void pass_on(const struct counted_mark *from, struct counted_mark *to, uint64_t times)
{
	if (compare_marks(from, to) == 0)
		to->continued += times;
}

/* A loop's first test may have left no code, and only its marks at the start of the body. The jump
 * of the later tests passes them by. */
static void pass_by_first_test(struct statement_counter *counter, const struct counted_mark *test,
			       const struct counted_instruction *jump, uint64_t times)
{
	struct counted_mark *mark = counter->arrivals[index_at(counter->code, jump->target)].mark;
	if (!mark || jump->class != INSN_CONDITIONAL || jump->target > test->source.offset ||
	    jump->line != test->source.line || jump->file != test->source.file)
		return;
	/* The first mark is seen to by the walk. */
	while (mark++ != vec_last(&counter->marks) && mark->source.offset == jump->target)
		if (mark != test)
			pass_on(test, mark, times);
}

/* All the statements of a macro have one line and column, and must not pass for copies of one. So
 * this follows the code from @mark to the marks that come next. */
static void find_continuations(struct statement_counter *counter, const struct counted_mark *mark)
{
	const counted_code *code = counter->code;
	struct walk_step {
		size_t at;
		uint64_t times;
	} pending[LONGEST_WALK + 2] = { { .at = index_at(code, mark->source.offset),
					  .times = mark->count } };

	for (size_t walked = 0, count = 1; count && walked < LONGEST_WALK; walked++) {
		struct walk_step step = pending[--count];
		if (step.at == code->count || !step.times)
			continue;
		if (walked && counter->arrivals[step.at].mark) {
			pass_on(mark, counter->arrivals[step.at].mark, step.times);
			continue;
		}
		const struct counted_instruction *instruction = &code->items[step.at];
		uint64_t taken = is_call(instruction) ? 0 : instruction->taken;
		pending[count++] = (struct walk_step){
			.at = step.at + 1, .times = min_u64(step.times, instruction->count - taken)
		};
		if (!instruction->target)
			continue;
		pending[count++] = (struct walk_step){ .at = index_at(code, instruction->target),
						       .times = min_u64(step.times, taken) };
		pass_by_first_test(counter, mark, instruction, min_u64(step.times, taken));
	}
}

static void come_to(struct statement_counter *counter, size_t at, size_t *count)
{
	if (at < counter->code->count && counter->arrivals[at].search != counter->search) {
		counter->arrivals[at].search = counter->search;
		counter->unsearched[(*count)++] = at;
	}
}

static bool may_lead_to(struct statement_counter *counter, uint64_t from, uint64_t to)
{
	size_t count = 0;

	counter->search++;
	come_to(counter, index_at(counter->code, from), &count);
	while (count) {
		size_t at = counter->unsearched[--count];
		const struct counted_instruction *instruction = &counter->code->items[at];
		if (instruction->offset == to || instruction->class == INSN_INDIRECT_JUMP)
			return true;
		if (instruction->class != INSN_JUMP && instruction->class != INSN_RETURN)
			come_to(counter, at + 1, &count);
		if (instruction->target)
			come_to(counter, index_at(counter->code, instruction->target), &count);
	}
	return false;
}

/* Whether @instruction only runs on the way to another line's test, and so whatever comes
 * of that. */
static bool precedes_other_test(const counted_code *code,
				const struct counted_instruction *instruction)
{
	const struct counted_instruction *end = instruction;

	while (end < vec_last(code) && end->class == INSN_PLAIN && end[1].count == end->count)
		end++;
	return end->class == INSN_CONDITIONAL &&
	       (end->line != instruction->line || end->file != instruction->file);
}

/* The copies of a statement add up, and a line ran as often as its busiest statement. */
static uint64_t count_line(struct statement_counter *counter, const struct counted_mark *first,
			   const struct counted_mark *end)
{
	uint64_t most = 0, sum = 0;
	for (const struct counted_mark *mark = first; mark < end; mark++) {
		if (mark > first && mark->source.column != mark[-1].source.column)
			sum = 0;
		sum += mark->count - min_u64(mark->count, mark->continued);
		most = max_u64(most, max_u64(sum, mark->count));
	}

	/* An instruction that was moved is still on a path with its statement. One that is on none
	 * belongs to a copy that has lost its mark, as that of a `return` can. */
	const struct counted_instruction *busiest =
		table_pointer(&counter->busiest, (uintptr_t)first->source.file, first->source.line);
	if (!busiest || busiest->count <= most || precedes_other_test(counter->code, busiest))
		return most;
	for (const struct counted_mark *mark = first; mark < end; mark++)
		if (may_lead_to(counter, busiest->offset, mark->source.offset) ||
		    may_lead_to(counter, mark->source.offset, busiest->offset))
			return most;
	return most + busiest->count;
}

static bool add_lines(struct statement_counter *counter, uint64_t function, coverage *items)
{
	vec_sort(&counter->marks, compare_marks);
	for (size_t at = 0; at < counter->marks.count;) {
		const struct counted_mark *first = &counter->marks.items[at];
		while (at < counter->marks.count &&
		       !compare_lines(&first->source, &counter->marks.items[at].source))
			at++;
		struct covered line = {
			.kind = COVERED_LINE,
			.source = { .file = first->source.file, .line = first->source.line },
			.offset = function,
			.count = count_line(counter, first, counter->marks.items + at),
			.by_statements = true
		};
		if (!vec_push(items, line))
			return false;
	}
	return true;
}

bool statements_count(struct image *image, const struct symbol *symbol, uint64_t function,
		      const counted_code *code, coverage *items)
{
	size_t count;
	AUTO_FREE struct statement *statements =
		image_statements(image, symbol->start, symbol->end, &count);
	if (!count || !code->count)
		return true;

	AUTO(counter_free)
	struct statement_counter counter = {
		.code = code,
		.arrivals = calloc(code->count + 1, sizeof(*counter.arrivals)),
		.unsearched = calloc(code->count, sizeof(*counter.unsearched))
	};
	if (!counter.arrivals || !counter.unsearched || !vec_reserve(&counter.marks, count) ||
	    !survey_code(&counter))
		return false;
	for (size_t i = 0; i < count; i++)
		add_mark(&counter, statements[i]);
	vec_for_each(mark, &counter.marks) {
		if (mark != vec_last(&counter.marks) &&
		    mark[1].source.offset == mark->source.offset)
			pass_on(mark, mark + 1, mark->count);
		else if (mark->count)
			find_continuations(&counter, mark);
	}
	return add_lines(&counter, function, items);
}
