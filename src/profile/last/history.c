#include "profile/last/history.h"

#include "base/options.h"
#include "base/prefix.h"
#include "decode/decoder.h"
#include "flow/idioms.h"

enum { MOST_SEARCHED_RETURNS = 64, STRAY_RETURN_REACH = 100000 };

struct block_line {
	struct source_frame source;
	uint64_t ip;
	uint8_t instructions_before;
};

/* What is known of a block, or of the address that a branch led to. */
struct known_block {
	struct block block;
	struct function_range range;
	bool is_chosen, is_stub, ends_signal, has_lines;
	uint32_t first_line, line_count;
};

struct ran_block {
	struct known_block *known;
	uint64_t instructions; /* before it, in its chunk */
	uint64_t next_ip, ticks;
	struct space space;
	bool is_taken;
};

/* A jump into the middle of another function, as by longjmp or an exception. The calls before it
 * that it left are not open, but how many they are shows only at the call that `function` made. */
struct landing {
	const struct function *function;
	size_t listed_calls, returns; /* these three are the reader's, at the jump */
	int64_t open_calls;
};

struct history_reader {
	const struct recording *recording;
	const struct history_options *options;
	struct named_places *places;
	struct history *history;
	bool hides_kernel, failed;

	struct decoder decoder;
	const struct chunk *chunk; /* that `blocks` are of */
	VEC(struct ran_block) blocks;
	struct table known_blocks;
	struct arena arena;
	VEC(struct block_line) lines;

	VEC(uint64_t) returns; /* the targets of those whose calls are still to be met */
	int64_t open_calls;
	VEC(struct landing) landings;
	bool gap_after_call, gap_after_line;
};

static void reader_free(struct history_reader *reader)
{
	decoder_deinit(&reader->decoder);
	vec_free(&reader->blocks);
	table_free(&reader->known_blocks);
	arena_free(&reader->arena);
	vec_free(&reader->lines);
	vec_free(&reader->returns);
	vec_free(&reader->landings);
}

/* Which code */

/* A failed assert runs thousands of its lines, which would hide the program's. */
static bool is_c_runtime(const struct function *function)
{
	static const char *const names[] = { "libc.so",	   "libc-2.",	  "libm.so",
					     "libpthread", "libgcc_s.so", "libstdc++.",
					     "libc++",	   "ld-musl",	  "[vdso]" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (has_prefix(function->dso, names[i]))
			return true;
	return function_is_in_linker(function);
}

static bool is_chosen(const struct history_reader *reader, const struct function *function,
		      uint64_t ip)
{
	const struct history_options *options = reader->options;

	if (options->dsos || options->functions)
		return function_choice_has(options->functions, function) &&
		       (!options->dsos || is_listed(options->dsos, function->dso));
	return options->has_all_code ||
	       (!is_c_runtime(function) &&
		!(reader->hides_kernel && ip >= system_kernel_start(reader->recording->system)));
}

/* A @block with no instructions stands for its address. NULL when out of memory. */
static struct known_block *know(struct history_reader *reader, const struct block *block)
{
	const struct mapping *mapping = block->mapping;
	uint64_t subkey = (mapping ? mapping->index + 1ULL : 0) << 8 | block->instructions;
	struct known_block *known = table_pointer(&reader->known_blocks, block->ip, subkey);
	if (known)
		return known;

	known = arena_alloc(&reader->arena, sizeof(*known));
	struct table_entry *entry =
		known ? table_insert(&reader->known_blocks, block->ip, subkey) : NULL;
	reader->failed |= !entry;
	if (!entry)
		return NULL;
	const struct symbol *symbol =
		mapping ? image_symbol_at(mapping->image, mapping_offset(mapping, block->ip))
			: NULL;
	*known = (struct known_block){
		.range = function_range_at(reader->places->functions, mapping, block->ip),
		.is_stub = symbol && image_symbol_is_stub(mapping->image, symbol),
		.ends_signal = mapping && mapping->executable && !block->instructions &&
			       code_ends_signal(mapping, block->ip),
	};
	memcpy(&known->block, block, sizeof(*block));
	known->is_chosen = is_chosen(reader, known->range.function, block->ip);
	return entry->pointer = known;
}

static const struct known_block *know_address(struct history_reader *reader,
					      const struct space *space, uint64_t ip)
{
	return know(reader, &(struct block){ .ip = ip, .mapping = space_find(space, ip) });
}

/* Decoding */

static void list_visit(struct history_reader *reader, const struct run_visit *visit,
		       struct ran_block *ran, uint64_t destination)
{
	const struct run *run = visit->run;

	for (unsigned i = 0; i < run->count; i++) {
		const struct block *after = run_block_after(run, i);
		ran->known = know(reader, run->blocks[i]);
		ran->next_ip = after ? after->ip : destination;
		ran->ticks = visit->time;
		ran->is_taken = run_branch_at(run, i) || run->blocks[i]->class > INSN_CONDITIONAL;
		reader->failed |= !vec_push(&reader->blocks, *ran);
		ran->instructions += run->blocks[i]->instructions;
	}
}

static int list_blocks(void *context, unsigned worker, const struct chunk *chunk,
		       const struct trail *trail, struct hind_error *err)
{
	(void)worker, (void)chunk;
	struct history_reader *reader = context;

	for (const struct trail_event *event = trail->events.items;
	     event < vec_last(&trail->events); event++) {
		const struct trail_event *next = event + 1;
		struct ran_block ran = { .instructions = event->instructions,
					 .space = event->context.space };
		for (uint32_t i = event->visits; i < next->visits; i++) {
			const struct run_visit *visit = &trail->visits.items[i];
			list_visit(reader, visit, &ran, visit_destination(trail, visit, next));
		}
		if (next->visits > event->visits && next->kind == TRAIL_BRANCH &&
		    next->branch.by_instruction && !reader->failed)
			vec_last(&reader->blocks)->next_ip = next->branch.to;
	}
	return reader->failed ? fail_memory(err) : 0;
}

/* Lines */

static bool is_same_line(const struct source_frame *a, const struct source_frame *b)
{
	return a->line == b->line && (a->file == b->file || !strcmp(a->file, b->file));
}

static void learn_lines(struct history_reader *reader, struct known_block *known)
{
	const struct mapping *mapping = known->block.mapping;
	struct block_line line = { .ip = known->block.ip };
	uint8_t lengths[UINT8_MAX];

	known->has_lines = true;
	known->first_line = reader->lines.count;
	block_lengths(&known->block, lengths);
	for (; line.instructions_before < known->block.instructions;
	     line.ip += lengths[line.instructions_before++]) {
		if (!image_line_at(mapping->image, mapping_offset(mapping, line.ip),
				   &line.source) ||
		    !line.source.file || !line.source.line ||
		    (known->line_count &&
		     is_same_line(&vec_last(&reader->lines)->source, &line.source)))
			continue;
		reader->failed |= !vec_push(&reader->lines, line);
		known->line_count = reader->lines.count - known->first_line;
	}
}

static void add_line(struct history_reader *reader, const struct mapping *mapping, uint64_t ip,
		     uint64_t instructions_ago)
{
	past_steps *lines = &reader->history->lines;
	struct past_step step = { .place = named_place_at(reader->places, mapping, ip),
				  .instructions_ago = instructions_ago,
				  .gap_follows = reader->gap_after_line };

	reader->failed |= !step.place;
	if (!step.place || !place_line(step.place, 0) ||
	    lines->count == reader->options->line_count ||
	    (lines->count && !step.gap_follows &&
	     is_same_line(vec_last(lines)->place->sources, step.place->sources)))
		return;
	reader->failed |= !vec_push(lines, step);
	reader->gap_after_line = false;
}

/* @ago is that of the block's first instruction. */
static void take_lines(struct history_reader *reader, struct known_block *known, uint64_t ago)
{
	if (!known->has_lines)
		learn_lines(reader, known);
	for (size_t i = known->line_count; i--;) {
		const struct block_line *line = &reader->lines.items[known->first_line + i];
		add_line(reader, known->block.mapping, line->ip, ago - line->instructions_before);
	}
}

/* Calls */

/* Forgets the return to @ip and those before it, if there is one. */
static bool take_return(struct history_reader *reader, uint64_t ip)
{
	size_t count = reader->returns.count;

	for (size_t i = count; i > count - min_u64(count, MOST_SEARCHED_RETURNS); i--) {
		if (reader->returns.items[i - 1] == ip) {
			reader->returns.count = i - 1;
			return true;
		}
	}
	return false;
}

/* A PLT stub stands for the function that it leads to. */
static bool is_tail_call(const struct known_block *from, const struct known_block *to)
{
	return to->block.ip == to->range.start && to->range.function != from->range.function &&
	       !to->range.is_part && !to->range.is_thunk && !from->is_stub &&
	       !function_is_in_linker(from->range.function) &&
	       !function_is_in_linker(to->range.function);
}

/* Thunks, signal handlers, coroutines and generated code make such returns on purpose. */
static void check_return(struct history_reader *reader, const struct ran_block *ran, uint64_t ago)
{
	const struct block *block = &ran->known->block;
	struct past_step *stray = &reader->history->stray_return;
	const struct known_block *to =
		reader->options->adds_stop && ago < STRAY_RETURN_REACH && !stray->place
			? know_address(reader, &ran->space, ran->next_ip)
			: NULL;
	const struct mapping *mapping = to ? to->block.mapping : NULL;

	if (!mapping || !mapping->executable || to->range.is_generated ||
	    ran->next_ip - to->range.start <= 1 || call_may_end_at(mapping, ran->next_ip) ||
	    to->ends_signal || ran->known->range.is_thunk ||
	    thunk_exit_at(block->mapping, block->ip) != NO_THUNK)
		return;
	*stray = (struct past_step){ .place = named_place_at(reader->places, block->mapping,
							     block_last_ip(block)),
				     .instructions_ago = ago,
				     .callee = to->range.function };
	reader->failed |= !stray->place;
}

/* The call of a signal's handler is not among the blocks, so its return must not count either. */
static void add_return(struct history_reader *reader, const struct ran_block *ran)
{
	const struct known_block *to = know_address(reader, &ran->space, ran->next_ip);

	if (to && !to->ends_signal)
		reader->failed |= !vec_push(&reader->returns, ran->next_ip);
}

static void check_landing(struct history_reader *reader, const struct ran_block *ran)
{
	const struct known_block *from = ran->known,
				 *to = know_address(reader, &ran->space, ran->next_ip);

	if (!to || from->is_stub || !to->range.start || to->range.is_generated ||
	    to->block.ip == to->range.start || to->range.function == from->range.function)
		return;
	struct landing landing = { .function = to->range.function,
				   .listed_calls = reader->history->calls.count,
				   .returns = reader->returns.count,
				   .open_calls = reader->open_calls };
	reader->failed |= !vec_push(&reader->landings, landing);
}

/* Keeps @count landings. The calls that seemed open at the others were left, so what has been
 * listed since is that much deeper. */
static void settle_landings(struct history_reader *reader, size_t count)
{
	past_steps *calls = &reader->history->calls;

	for (; reader->landings.count > count; reader->landings.count--) {
		const struct landing *landing = vec_last(&reader->landings);
		int64_t left = reader->open_calls - landing->open_calls;
		for (size_t i = landing->listed_calls; left && i < calls->count; i++)
			calls->items[i].depth += left;
		reader->open_calls = landing->open_calls;
	}
}

static void take_branch(struct history_reader *reader, const struct ran_block *ran,
			bool passes_filter, uint64_t ago)
{
	const struct known_block *from = ran->known;
	const struct block *block = &from->block;
	struct past_step call = { .instructions_ago = ago, .gap_follows = reader->gap_after_call };
	const struct landing *landing = reader->landings.count ? vec_last(&reader->landings) : NULL;

	if (block->class == INSN_RETURN) {
		check_return(reader, ran, ago);
		add_return(reader, ran);
		return;
	}
	if (block_pushes_return(block)) {
		call.has_returned = take_return(reader, block_end(block));
		reader->open_calls += !call.has_returned;
		if (!call.has_returned && landing && landing->function == from->range.function)
			settle_landings(reader, reader->landings.count - 1);
	} else if (ran->is_taken && !insn_is_far(block->class) &&
		   ran->next_ip - from->range.start >= from->range.end - from->range.start) {
		call.is_tail_call = true;
		call.has_returned = reader->returns.count > (landing ? landing->returns : 0);
		if (block->class == INSN_INDIRECT_JUMP)
			check_landing(reader, ran);
	} else {
		return;
	}

	const struct known_block *to = know_address(reader, &ran->space, ran->next_ip);
	if (!to || !passes_filter || (!from->is_chosen && !to->is_chosen) ||
	    (call.is_tail_call && !is_tail_call(from, to)))
		return;
	call.callee = to->range.function;
	call.depth = (int64_t)reader->returns.count - reader->open_calls - call.is_tail_call;
	call.place = named_place_at(reader->places, block->mapping, block_last_ip(block));
	reader->failed |= !call.place || !vec_push(&reader->history->calls, call);
	reader->gap_after_call = false;
}

/* The walk */

static bool is_full(const struct history_reader *reader)
{
	return reader->history->calls.count == reader->options->call_count &&
	       reader->history->lines.count == reader->options->line_count;
}

static void take_last_block(struct history_reader *reader, const struct thread_stop *stop,
			    const struct ran_block *ran)
{
	struct history *history = reader->history;
	uint64_t ip = stop->frames.items->ip;

	history->space = ran->space;
	history->last_ip = block_last_ip(&ran->known->block);
	history->last_class = ran->known->block.class;
	history->next_ip = ran->next_ip;
	if (!reader->options->adds_stop || stop->frames.items->place == AT_UNKNOWN_IP)
		return;
	const struct known_block *known = know_address(reader, &ran->space, ip);
	if (known && known->is_chosen)
		add_line(reader, known->block.mapping, ip, 0);
}

/* False if all that came before it is too early. */
static bool take_part(struct history_reader *reader, const struct thread_stop *stop,
		      const struct thread_part *part)
{
	const struct history_options *options = reader->options;
	const struct range_set *times = &options->filter->times;
	struct history *history = reader->history;

	for (size_t i = reader->blocks.count; i-- && !reader->failed;) {
		const struct ran_block *ran = &reader->blocks.items[i];
		if (ran->instructions >= part->to)
			continue;
		if (!history->instructions)
			take_last_block(reader, stop, ran);
		if (ran->instructions < part->from && history->instructions)
			break;

		uint64_t time = trace_sample_time(&reader->recording->trace, ran->ticks);
		bool passes_filter =
			(!times->ranges.count || filter_accepts_time(options->filter, time)) &&
			filter_accepts_cpu(options->filter, part->chunk->part.cpu);
		if (history->calls.count < options->call_count)
			take_branch(reader, ran, passes_filter, history->instructions + 1);
		history->instructions += ran->known->block.instructions;
		history->has_chosen_code |= passes_filter && ran->known->is_chosen;
		if (passes_filter && ran->known->is_chosen &&
		    history->lines.count < options->line_count)
			take_lines(reader, ran->known, history->instructions);
		if (is_full(reader) ||
		    (times->ranges.count && time && time < times->ranges.items->first))
			return false;
	}
	if (part->follows_gap) {
		reader->gap_after_call = reader->gap_after_line = true;
		reader->returns.count = 0;
		settle_landings(reader, 0);
	}
	return true;
}

static void reverse(past_steps *steps)
{
	int64_t least = INT64_MAX;

	for (size_t i = 0, j = steps->count; i + 1 < j; i++) {
		struct past_step step = steps->items[i];
		steps->items[i] = steps->items[--j];
		steps->items[j] = step;
	}
	vec_for_each(step, steps)
		least = step->depth < least ? step->depth : least;
	vec_for_each(step, steps)
		step->depth -= least;
}

int history_read(const struct recording *recording, const struct thread_stop *stop,
		 const struct history_options *options, struct named_places *places,
		 struct hind_error *err, struct history *out)
{
	const struct stop_frame *top = stop->frames.items;
	AUTO(reader_free)
	struct history_reader reader = {
		.recording = recording,
		.options = options,
		.places = places,
		.history = out,
		.hides_kernel = top->place != AT_UNKNOWN_IP &&
				top->ip < system_kernel_start(recording->system),
	};
	/* The last two make its instructions count as the stack's did. */
	struct trail_wants wants = { .visits = true, .precise_time = true, .stacks = true };
	uint64_t bytes = 0;
	bool goes_on = true;
	size_t left = stop->parts.count;

	history_free(out);
	TRY(decoder_init(&reader.decoder, recording, NULL, wants, err));
	while (goes_on && left && bytes < options->most_bytes) {
		const struct thread_part *part = &stop->parts.items[--left];
		if (part->chunk != reader.chunk) {
			reader.chunk = part->chunk;
			reader.blocks.count = 0;
			bytes += chunk_size(part->chunk);
			TRY(decoder_visit_chunk(&reader.decoder, part->chunk, list_blocks, &reader,
						err));
		}
		goes_on = take_part(&reader, stop, part);
	}
	out->is_cut_short = goes_on && (left || !stop->has_all_parts);
	settle_landings(&reader, 0);
	reverse(&out->calls);
	reverse(&out->lines);
	return reader.failed ? fail_memory(err) : 0;
}

void history_free(struct history *history)
{
	vec_free(&history->calls);
	vec_free(&history->lines);
	*history = (struct history){ 0 };
}
