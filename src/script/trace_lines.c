#include "script/trace_lines.h"

enum {
	/* Copying this much whatever the size is faster than a loop that ends unpredictably. */
	USUAL_HEAD = 64,
	USUAL_TAIL = 192,
	TAIL_BUDGET = 64 << 20, /* for all workers */
};

/* Below a variant's number: whether the tail is an instruction's, and the mode of its code. */
enum { VARIANT_SHIFT = 3 };

struct tail {
	uint32_t variant, size;
	struct tail *next; /* of the instruction after this one in a block, once that is known */
	char bytes[];
};

void line_writer_free(struct line_writer *writer)
{
	table_free(&writer->variants);
	table_free(&writer->tails);
	arena_free(&writer->tail_bytes);
	text_free(&writer->head);
	text_free(&writer->scratch);
}

/* Both kinds of sample are hardware events, so their heads are alike. */
static const struct script_event *any_event(const struct trace_script *script)
{
	return script->branches ? script->branches : script->instructions;
}

static void format_who(struct line_writer *writer, uint64_t time)
{
	const struct trace_script *script = writer->script;
	const struct thread *thread = writer->context.thread;
	struct script_who who = { .pid = thread->pid, .tid = thread->tid, .cpu = writer->cpu };

	who.comm = system_comm(script->recording->system, thread,
			       script->recording->trace.timeless ? END_OF_TIME : time,
			       &writer->who_until);
	writer->who_from = time;
	writer->who_passes = filter_accepts_cpu(script->filter, who.cpu) &&
			     filter_accepts_thread(script->filter, who.pid, who.tid, who.comm);
	writer->head.size = 0;
	script_head_who(any_event(script), &who, &writer->head);
	writer->who_size = writer->head.size;
	writer->head_until = 0;
}

static NEVER_INLINE void change_time(struct line_writer *writer, uint64_t tsc)
{
	const struct trace_script *script = writer->script;
	uint64_t time = trace_sample_time(&script->recording->trace, tsc);

	writer->tsc = tsc;
	if (time < writer->who_from || time >= writer->who_until)
		format_who(writer, time);
	writer->passes = writer->who_passes && (!script->filter->times.ranges.count ||
						filter_accepts_time(script->filter, time));
	if (time >= writer->head_from && time < writer->head_until)
		return;

	uint64_t unit = script_time_unit(any_event(script)->format);
	writer->head_from = unit == 1 ? time : time - time % unit;
	writer->head_until = writer->head_from + unit;
	writer->head.size = writer->who_size;
	script_head_time(any_event(script), time, &writer->head);
	if (!text_reserve(&writer->head, USUAL_HEAD))
		writer->failed = true;
	writer->passes &= !writer->failed;
}

static ALWAYS_INLINE void set_time(struct line_writer *writer, uint64_t tsc)
{
	if (tsc != writer->tsc)
		change_time(writer, tsc);
}

static void set_context(struct line_writer *writer, const struct trail_context *context,
			int32_t cpu, uint64_t tsc)
{
	size_t share = TAIL_BUDGET / writer->script->recording->jobs;
	if (writer->tail_bytes.reserved > share) {
		table_clear(&writer->tails);
		arena_free(&writer->tail_bytes);
	}

	uint64_t variant = table_intern(
		&writer->variants, (uintptr_t)context->space.user ^ (uint64_t)context->flags << 48,
		(uintptr_t)context->space.kernel);
	writer->variant = variant << VARIANT_SHIFT;
	writer->failed |= !variant;

	if (context->thread != writer->context.thread || cpu != writer->cpu)
		writer->who_until = 0;
	writer->context = *context;
	writer->cpu = cpu;
	change_time(writer, tsc);
}

static void format_tail(const struct line_writer *writer, bool is_instruction, uint64_t from,
			uint64_t to, struct sample_detail detail, struct text *text)
{
	const struct trace_script *script = writer->script;
	script_trace_tail(is_instruction ? script->instructions : script->branches,
			  &writer->context.space, from, to, &detail, text);
}

/* The same bytes are other instructions in another mode. */
static uint64_t variant_of(const struct line_writer *writer, bool is_instruction,
			   const struct block *block)
{
	return writer->variant | block->mode << 1 | is_instruction;
}

static uint64_t tail_subkey(uint64_t to, uint64_t variant)
{
	return to + (variant << 40);
}

/* NULL when out of memory. */
static NEVER_INLINE struct tail *make_tail(struct line_writer *writer, bool is_instruction,
					   uint64_t from, uint64_t to, const struct block *block)
{
	struct text *text = &writer->scratch;
	uint64_t variant = variant_of(writer, is_instruction, block);

	text->size = 0;
	struct sample_detail detail = {
		.flags = (from == block_last_ip(block) ? branch_flags_of(block->class) : 0) |
			 writer->context.flags,
		.code = block_code(block) + (from - block->ip),
		.code_size = min_u64(block_end(block) - from, LONGEST_INSTRUCTION),
		.code_mode = block->mode,
	};
	format_tail(writer, is_instruction, from, to, detail, text);

	/* What follows a short tail in the arena is copied with it, and must be there. */
	struct arena *arena = &writer->tail_bytes;
	size_t size = sizeof(struct tail) + text->size;
	bool fits = size + USUAL_TAIL < arena->left || arena_grow(arena, size + USUAL_TAIL + 8);
	struct tail *tail = fits && !text->failed ? arena_alloc(arena, size) : NULL;
	struct table_entry *entry =
		tail ? table_insert(&writer->tails, from, tail_subkey(to, variant)) : NULL;
	if (!entry) {
		writer->failed = true;
		return NULL;
	}

	entry->pointer = tail;
	*tail = (struct tail){ .variant = variant, .size = text->size };
	memcpy(tail->bytes, text->bytes, text->size);
	return tail;
}

static ALWAYS_INLINE struct tail *find_tail(struct line_writer *writer, bool is_instruction,
					    uint64_t from, uint64_t to, const struct block *block)
{
	uint64_t variant = variant_of(writer, is_instruction, block);
	struct tail *tail = table_pointer(&writer->tails, from, tail_subkey(to, variant));
	if (UNLIKELY(!tail || tail->variant != variant))
		tail = make_tail(writer, is_instruction, from, to, block);
	return tail;
}

static ALWAYS_INLINE void add_tail(const struct line_writer *writer, const struct tail *tail,
				   struct text *lines)
{
	size_t head_size = writer->head.size, tail_size = tail->size;
	char *line = text_reserve(lines, head_size + tail_size + USUAL_HEAD + USUAL_TAIL);
	if (UNLIKELY(!line))
		return;
	lines->size += head_size + tail_size;
	if (LIKELY(head_size <= USUAL_HEAD && tail_size <= USUAL_TAIL)) {
		memcpy(line, writer->head.bytes, USUAL_HEAD);
		memcpy(line + head_size, tail->bytes, USUAL_TAIL);
	} else {
		memcpy(line, writer->head.bytes, head_size);
		memcpy(line + head_size, tail->bytes, tail_size);
	}
}

/* Appends the line of a branch or an instruction that is in a run. */
static ALWAYS_INLINE void add_line(struct line_writer *writer, bool is_instruction, uint64_t from,
				   uint64_t to, const struct block *block, struct text *lines)
{
	const struct tail *tail = find_tail(writer, is_instruction, from, to, block);
	if (LIKELY(tail))
		add_tail(writer, tail, lines);
}

static bool shows_branch(const struct trace_script *script, uint16_t flags)
{
	return itrace_wants_branch(&script->itrace, flags) && script->branches->fields;
}

/* A bit for each enum insn_class whose branches get a line. */
static unsigned shown_classes(const struct trace_script *script)
{
	unsigned classes = 0;
	for (unsigned each = INSN_CONDITIONAL; !insn_is_far(each); each++)
		classes |= shows_branch(script, branch_flags_of(each)) << each;
	return classes;
}

static ALWAYS_INLINE void add_branch_lines(struct line_writer *writer,
					   const struct trail_slice *slice,
					   const struct run_visit *visit, unsigned taken,
					   unsigned classes, struct text *lines)
{
	if (!writer->passes)
		return;
	for_each_branch(branch, visit->run, taken)
		if (classes >> branch.block->class & 1)
			add_line(writer, false, block_last_ip(branch.block),
				 slice_target(slice, visit, branch.index), branch.block, lines);
}

static void add_branches(struct line_writer *writer, const struct trail_slice *slice,
			 struct text *lines)
{
	unsigned classes = shown_classes(writer->script);

	for (const struct run_visit *visit = slice->first; visit < slice_stop(slice); visit++) {
		unsigned taken = slice_branches(slice, visit);
		if (UNLIKELY(visit->time > writer->tsc)) {
			unsigned before_timing = taken & run_branches_before_timing(visit->run);
			add_branch_lines(writer, slice, visit, before_timing, classes, lines);
			taken -= before_timing;
			change_time(writer, visit->time);
		}
		add_branch_lines(writer, slice, visit, taken, classes, lines);
	}
}

static bool shows_instructions(const struct line_writer *writer)
{
	return writer->passes && writer->script->instructions->fields;
}

/* Links the tails of all of the block's instructions but the last. False when out of memory. */
static NEVER_INLINE bool link_tails(struct line_writer *writer, const struct block *block,
				    struct tail *tail)
{
	uint8_t lengths[UINT8_MAX];
	uint64_t ip = block->ip;

	block_lengths(block, lengths);
	for (unsigned i = 0; tail && i + 2 < block->instructions; i++) {
		ip += lengths[i];
		tail = tail->next = find_tail(writer, true, ip, 0, block);
	}
	return tail;
}

/* All of the block's instructions but the last. */
static void add_block_body(struct line_writer *writer, const struct block *block,
			   struct text *lines)
{
	if (block->instructions == 1 || !shows_instructions(writer))
		return;

	struct tail *first = find_tail(writer, true, block->ip, 0, block), *tail = first;
	for (unsigned left = block->instructions - 1; tail && left; left--, tail = tail->next) {
		add_tail(writer, tail, lines);
		if (UNLIKELY(left > 1 && !tail->next) && !link_tails(writer, block, first))
			return;
	}
}

static void add_block_end(struct line_writer *writer, const struct trail_slice *slice,
			  const struct run_visit *visit, unsigned index, unsigned classes,
			  struct text *lines)
{
	const struct block *block = visit->run->blocks[index];
	unsigned taken = run_branch_at(visit->run, index);

	/* Any other branch that its run does not take is the next event's. */
	if (!taken && block->class != INSN_PLAIN && slice_ends_in_event(slice, visit))
		return;
	if (shows_instructions(writer))
		add_line(writer, true, block_last_ip(block),
			 taken ? slice_target(slice, visit, index) : 0, block, lines);
	add_branch_lines(writer, slice, visit, taken, classes, lines);
}

static void add_instructions(struct line_writer *writer, const struct trail_slice *slice,
			     struct text *lines)
{
	unsigned classes = shown_classes(writer->script);

	for (const struct run_visit *visit = slice->first; visit < slice_stop(slice); visit++) {
		const struct run *run = visit->run;
		bool starts_at_timing = visit == slice->first && slice->starts_at_timing;

		for (unsigned i = starts_at_timing ? run->timed_block : 0; i < run->count; i++) {
			if (!starts_at_timing || i != run->timed_block)
				add_block_body(writer, run->blocks[i], lines);
			if (i == run->timed_block && visit == slice->end)
				break;
			if (i == run->timed_block)
				set_time(writer, max_u64(writer->tsc, visit->time));
			add_block_end(writer, slice, visit, i, classes, lines);
		}
	}
}

static void add_event_line(const struct line_writer *writer, bool is_instruction,
			   const struct trail_event *event, struct text *lines)
{
	text_bytes(lines, writer->head.bytes, writer->head.size);
	format_tail(writer, is_instruction, event->branch.from, event->branch.to,
		    (struct sample_detail){ .flags = event->branch.flags }, lines);
}

static void add_branch_event(struct line_writer *writer, const struct trail_event *event,
			     struct text *lines)
{
	const struct trace_script *script = writer->script;

	if (script->instructions && event->branch.by_instruction && shows_instructions(writer))
		add_event_line(writer, true, event, lines);
	if (writer->passes && shows_branch(script, event->branch.flags))
		add_event_line(writer, false, event, lines);
}

void line_writer_add(struct line_writer *writer, const struct merged *item, struct text *lines)
{
	const struct trace_script *script = writer->script;
	int32_t cpu = item->decoded->chunk->part.cpu;

	if (item->kind == MERGED_SLICE) {
		set_context(writer, &item->slice.next[-1].context, cpu, item->slice.time);
		if (script->instructions)
			add_instructions(writer, &item->slice, lines);
		else
			add_branches(writer, &item->slice, lines);
	} else {
		set_context(writer, &item->event->context, cpu, item->time);
		add_branch_event(writer, item->event, lines);
	}
	lines->failed |= writer->failed || writer->head.failed;
}

bool script_has_lines(const struct trace_script *script, const struct merged *item)
{
	if (item->kind == MERGED_RECORD || !any_event(script))
		return false;
	return item->kind == MERGED_SLICE ||
	       (item->event->kind == TRAIL_BRANCH && !item->event->branch.at_psb);
}
