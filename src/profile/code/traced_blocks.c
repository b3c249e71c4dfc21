#include "flow/idioms.h"
#include "profile/code/traced_state.h"

/* These stand for all blocks that are not wanted. */
static const struct counted_block unwanted, unwanted_switch = { .switches_stack = true };

static bool is_wanted(struct trace_counter *counter, struct code_place place)
{
	const struct traced_options *options = &counter->traced->options;

	return !options->wants ||
	       options->wants(
		       options->context,
		       range_of_place(&counter->ranges, options->functions, place)->function);
}

/* Assembly code can fall from one function into the next. */
static bool has_wanted_code(struct trace_counter *counter, const struct block *block)
{
	struct code_place place = { .mapping = block->mapping, .ip = block->ip };
	if (is_wanted(counter, place))
		return true;
	if (block_last_ip(block) < counter->ranges.range.end && !counter->ranges.range.has_others)
		return false;

	uint8_t lengths[UINT8_MAX];
	block_lengths(block, lengths);
	for (unsigned i = 0; i + 1 < block->instructions; i++)
		if (is_wanted(counter, place = place_plus(place, lengths[i])))
			return true;
	return false;
}

/* The kernel's switches are changes of thread, which the trace tells of. */
static bool switches_stack(const struct traced_code *traced, const struct block *block)
{
	return traced->options.wants &&
	       block->ip < system_kernel_start(traced->recording->system) &&
	       (block_stack_loads(block, mapping_is_generated(block->mapping)) & STACK_SWITCHED);
}

static bool enters_retpoline(const struct block *block)
{
	struct code_place target = { .mapping = block->mapping, .ip = block_target(block) };

	return (block->class == INSN_CALL || block->class == INSN_JUMP) &&
	       place_is_mapped(target) && thunk_starts_at(target.mapping, target.ip) == THUNK_JUMPS;
}

/* NULL when out of memory. */
static const struct counted_block *learn_block(struct trace_counter *counter,
					       const struct block *block)
{
	struct traced_code *traced = counter->traced;
	bool switches = switches_stack(traced, block);
	if (!has_wanted_code(counter, block))
		return switches ? &unwanted_switch : &unwanted;

	bool is_thunked = traced->options.wants && enters_retpoline(block);
	pthread_mutex_lock(&traced->lock);
	struct table_entry *entry = table_insert(&traced->blocks, block->ip,
						 (uint64_t)block->mapping->index << 32 |
							 (uint32_t)block->mode << 16 | block->size);
	struct counted_block *counted = entry ? entry->pointer : NULL;
	if (entry && !counted && (counted = arena_alloc(&traced->arena, sizeof(*counted)))) {
		counted->place = (struct code_place){ .mapping = block->mapping, .ip = block->ip };
		counted->number = traced->blocks.count;
		counted->size = block->size;
		counted->instructions = block->instructions;
		counted->mode = block->mode;
		counted->switches_stack = switches;
		counted->enters_retpoline = is_thunked;
		entry->pointer = counted;
	}
	pthread_mutex_unlock(&traced->lock);
	return counted;
}

struct counted_block *counted_block_of(const struct block *block)
{
	struct counted_block *counted = (struct counted_block *)block->annotation;
	return counted && counted->instructions ? counted : NULL;
}

/* 0 when out of memory. */
static uint32_t number_steps(struct traced_code *traced, const struct path_step *steps,
			     size_t count)
{
	uint64_t number = 0;
	bool fits = true;

	pthread_mutex_lock(&traced->steps_lock);
	for (size_t i = 0; fits && i < count; i++) {
		number = table_intern(&traced->step_numbers, number,
				      (uintptr_t)steps[i].block | steps[i].taken);
		fits = number && number < PATH_REPEATS && vec_extend_to(&traced->steps, number + 1);
	}
	struct run_steps *kept = fits ? &traced->steps.items[number] : NULL;
	if (kept && !kept->items)
		*kept = (struct run_steps){ .items = arena_copy(&traced->steps_arena, steps,
								count * sizeof(*steps)),
					    .count = count };
	fits = kept && kept->items;
	pthread_mutex_unlock(&traced->steps_lock);
	return fits ? number : 0;
}

void counter_annotate_run(struct trace_counter *counter, const struct run *run, struct text *out)
{
	struct path_step steps[2 * RUN_MOST_BLOCKS];
	struct run_note note = { 0 };
	size_t count = 0;

	for (unsigned i = 0; i < run->count; i++) {
		struct block *block = (struct block *)run->blocks[i];
		const struct counted_block *counted = block->annotation;
		/* Two workers that learn it at once learn the same. */
		if (!counted && (counted = learn_block(counter, block)))
			atomic_store_explicit(&block->annotation, counted, memory_order_release);
		if (!counted) {
			out->failed = true;
			return;
		}
		note.is_counted |= counted->instructions && counter->traced->counts;
		if (counted->instructions)
			steps[count++] = (struct path_step){ .block = counted,
							     .taken = run_branch_at(run, i) };
		if (counted->enters_retpoline)
			note.retpoline = i + 1;
		if (counted->switches_stack)
			steps[count++] = (struct path_step){ 0 };
	}
	if (count && counter->traced->options.wants)
		out->failed |= !(note.steps = number_steps(counter->traced, steps, count));
	if (note.is_counted)
		text_repeat(out, 0, sizeof(struct run_counts));
	text_bytes(out, &note, sizeof(note));
}

struct counted_block *counter_owned_block(struct trace_counter *counter,
					  struct counted_block *block, const struct owner *owner)
{
	struct traced_code *traced = counter->traced;
	if (!block || !owner)
		return block;

	pthread_mutex_lock(&traced->lock);
	struct table_entry *entry =
		table_insert(&traced->owned_blocks, (uintptr_t)block, (uintptr_t)owner);
	struct owned_block *owned = entry ? entry->pointer : NULL;
	if (entry && !owned && (owned = arena_alloc(&traced->arena, sizeof(*owned)))) {
		*owned = (struct owned_block){ .block = *block, .owner = owner };
		entry->pointer = owned;
	}
	pthread_mutex_unlock(&traced->lock);
	counter->failed |= !owned;
	return owned ? &owned->block : NULL;
}

struct timed_instruction *counter_timed_instruction(struct trace_counter *counter,
						    struct code_place place)
{
	struct traced_code *traced = counter->traced;
	if (!traced->counts || !place.mapping || !is_wanted(counter, place))
		return NULL;

	pthread_mutex_lock(&traced->lock);
	struct table_entry *entry = table_insert(&traced->timed_instructions, place.ip,
						 owned_mapping_key(place.mapping, counter->owner));
	struct timed_instruction *timed = entry ? entry->pointer : NULL;
	if (entry && !timed && (timed = arena_alloc(&traced->arena, sizeof(*timed)))) {
		timed->place = place;
		timed->owner = counter->owner;
		entry->pointer = timed;
	}
	pthread_mutex_unlock(&traced->lock);
	counter->failed |= !timed;
	return timed;
}

void counter_add_target(struct trace_counter *counter, const struct counted_block *from,
			struct code_place to, uint64_t count)
{
	struct traced_code *traced = counter->traced;

	pthread_mutex_lock(&traced->lock);
	uint64_t number = table_intern(&traced->target_numbers, to.ip,
				       (uint64_t)from->number << 32 |
					       (to.mapping ? to.mapping->index + 1 : 0));
	if (number && vec_extend_to(&traced->targets, number)) {
		struct counted_target *target = &traced->targets.items[number - 1];
		*target = (struct counted_target){ .from = from,
						   .to = to,
						   .count = target->count + count };
	} else {
		counter->failed = true;
	}
	pthread_mutex_unlock(&traced->lock);
}

static struct run_counts *counts_of(const struct run *run)
{
	return (struct run_counts *)run_note_of(run) - 1;
}

static void keep_owned_counts(struct trace_counter *counter, const struct held_counts *held)
{
	uint64_t number =
		table_intern(&counter->owned_numbers, (uintptr_t)held->run, (uintptr_t)held->owner);
	if (!number || !vec_extend_to(&counter->owned_runs, number)) {
		counter->failed = true;
		return;
	}
	struct held_counts *kept = &counter->owned_runs.items[number - 1];
	*kept = (struct held_counts){ .run = held->run,
				      .owner = held->owner,
				      .visits = kept->visits + held->visits,
				      .time = kept->time + held->time };
}

/* Whoever adds a run's first visits has to pass its counts on. The time is added first and taken
 * last, so that none is left behind without a visit. */
void counter_release(struct trace_counter *counter, struct held_counts *held)
{
	if (held->owner) {
		keep_owned_counts(counter, held);
	} else if (held->run) {
		counts_of(held->run)->time += held->time;
		if (!atomic_fetch_add(&counts_of(held->run)->visits, held->visits))
			counter->failed |= !vec_push(&counter->counted_runs, held->run);
	}
	*held = (struct held_counts){ 0 };
}

static void add_to_blocks(struct trace_counter *counter, const struct held_counts *counts)
{
	for (unsigned i = 0; i < counts->run->count; i++) {
		struct counted_block *block = counter_owned_block(
			counter, counted_block_of(counts->run->blocks[i]), counts->owner);
		if (!block)
			continue;
		block->executions += counts->visits;
		block->time += counts->time;
		if (run_branch_at(counts->run, i))
			block->taken += counts->visits;
	}
}

static void pass_counts_on(struct trace_counter *counter, const struct run *run)
{
	struct held_counts counts = { .run = run };

	counts.visits = atomic_exchange(&counts_of(run)->visits, 0);
	counts.time = atomic_exchange(&counts_of(run)->time, 0);
	add_to_blocks(counter, &counts);
}

void counter_use_store(struct trace_counter *counter, struct code_store *store)
{
	for (size_t i = 0; counter->store && i < COUNT_OF(counter->held); i++)
		counter_release(counter, &counter->held[i]);
	vec_for_each(run, &counter->counted_runs)
		pass_counts_on(counter, *run);
	vec_free(&counter->counted_runs);
	vec_for_each(counts, &counter->owned_runs)
		add_to_blocks(counter, counts);
	vec_free(&counter->owned_runs);
	table_free(&counter->owned_numbers);

	for (struct table_entry *entry = NULL; (entry = table_next(&counter->targets, entry));) {
		/* NOLINTBEGIN(performance-no-int-to-ptr): keys are integers */
		const struct counted_block *from = (const void *)(uintptr_t)entry->key;
		const struct block *to = (const void *)(uintptr_t)entry->subkey;
		/* NOLINTEND(performance-no-int-to-ptr) */
		counter_add_target(counter, from,
				   (struct code_place){ .mapping = to->mapping, .ip = to->ip },
				   entry->number);
	}
	table_free(&counter->targets);
	code_store_release(counter->store);
	counter->store = store ? code_store_hold(store) : NULL;
}

/* To the nearest nanosecond, so that the instructions of a block add up to its time. */
static uint64_t time_of_first(const struct counted_block *block, unsigned instructions)
{
	return ((__uint128_t)block->time * instructions + (1U << (RATE_FRACTION_BITS - 1))) >>
	       RATE_FRACTION_BITS;
}

static bool visit_block(const struct counted_block *block, const struct owner *owner,
			const struct cost_visitor *visitor)
{
	enum instruction_set isa = isa_of_mode(block->mode);
	struct code_place place = block->place;
	size_t size;
	const uint8_t *code = mapping_code(place.mapping, place.ip, &size);

	for (size_t i = 0, at = 0; i < block->instructions && block->executions; i++) {
		struct insn instruction = { 0 };
		isa_decode(isa, code + at, block->size - at, &instruction);
		struct code_cost cost = {
			.owner = owner,
			.self = { .count = block->executions,
				  .amount = time_of_first(block, i + 1) - time_of_first(block, i) },
			.passes = block->executions,
			.taken = instruction.class == INSN_PLAIN	 ? 0
				 : instruction.class == INSN_CONDITIONAL ? block->taken
									 : block->executions,
		};
		if (instruction.class == INSN_CONDITIONAL)
			cost.not_taken = cost.passes - cost.taken;
		if (!visitor->instruction(visitor->context, place_plus(place, at), isa, &cost))
			return false;
		at += instruction.length;
	}
	return true;
}

static struct code_place last_place_of(const struct counted_block *block)
{
	struct code_place place = block->place;
	struct insn instruction;

	for (unsigned i = 1; i < block->instructions; i++) {
		place_decode(place, isa_of_mode(block->mode), &instruction);
		place = place_plus(place, instruction.length);
	}
	return place;
}

bool traced_code_visit(const struct traced_code *traced, const struct cost_visitor *visitor)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&traced->blocks, entry));)
		if (!visit_block(entry->pointer, NULL, visitor))
			return false;
	for (struct table_entry *entry = NULL;
	     (entry = table_next(&traced->owned_blocks, entry));) {
		const struct owned_block *owned = entry->pointer;
		if (!visit_block(&owned->block, owned->owner, visitor))
			return false;
	}

	for (struct table_entry *entry = NULL;
	     (entry = table_next(&traced->timed_instructions, entry));) {
		const struct timed_instruction *timed = entry->pointer;
		struct code_cost cost = { .owner = timed->owner,
					  .self.amount = timed->time,
					  .paused = timed->paused };
		if ((cost.self.amount || pause_times_sum(cost.paused)) &&
		    !visitor->instruction(visitor->context, timed->place,
					  place_isa(traced->recording, timed->place), &cost))
			return false;
	}
	vec_for_each(target, &traced->targets)
		if (visitor->target &&
		    !visitor->target(visitor->context, last_place_of(target->from), target->to,
				     target->count))
			return false;
	return true;
}
