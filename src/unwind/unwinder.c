#include "unwind/unwinder.h"

#include "base/prefix.h"
#include "base/table.h"
#include "image/unwind.h"
#include "unwind/walk.h"

enum { KNOWN_PLACES = 1 << 15, REGISTERS_OF_64_BITS = 2 };

enum way_out { WAY_NONE, WAY_BY_RULE, WAY_OVER_SIGNAL, WAY_BY_FRAME_POINTER, WAY_IS_OUTERMOST };

/* How to leave the frames that are at one address. */
struct known_place {
	uint64_t address;
	const struct mapping *mapping;
	const struct frame_rule *rule;
	bool is_interrupted;
	uint8_t way; /* enum way_out */
};

struct unwinder {
	const struct unwind_machine **machines; /* by event; NULL for one that is not unwound */
	struct known_place *places;		/* by hash: the latest of each */
	perf_changes changes;
	chain_entries chain;
	struct chain_counts counts;
};

bool has_stacks_to_unwind(const struct perf_header *header)
{
	if (header)
		vec_for_each(event, &header->events)
			if (unwind_machine_of(header, *event))
				return true;
	return false;
}

bool has_foreign_stacks(const struct perf_header *header)
{
	vec_for_each(event, &header->events)
		if (has_copied_stack(&(*event)->attr) && !unwind_machine_of(header, *event))
			return true;
	return false;
}

int unwinder_create(const struct perf_header *header, perf_changes changes, struct hind_error *err,
		    struct unwinder **out)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));
	if (!unwinder ||
	    !(unwinder->machines = calloc(header->events.count, sizeof(const void *)))) {
		free(unwinder);
		return fail_memory(err);
	}
	vec_for_each(event, &header->events)
		unwinder->machines[(*event)->index] = unwind_machine_of(header, *event);
	unwinder->changes = changes;
	*out = unwinder;
	return 0;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	free(unwinder->machines);
	free(unwinder->places);
	vec_free(&unwinder->chain);
	free(unwinder);
}

static bool is_in_sigreturn(const struct stack_walk *walk, uint64_t address)
{
	for (size_t i = 0; i < COUNT_OF(walk->machine->sigreturn_offsets); i++)
		if (sigreturn_starts_at(walk->mapping,
					address - walk->machine->sigreturn_offsets[i]))
			return true;
	return false;
}

/* makecontext() gives a new stack the start of a function for a return address. */
static bool is_planted(const struct mapping *mapping, uint64_t return_address)
{
	uint64_t offset = mapping_offset(mapping, return_address);
	struct unwind_entry entry;
	return unwind_entry_at(mapping->image, offset, &entry) && entry.start == offset;
}

/* Go's unwind information says neither where a stack starts, nor where its runtime has left a
 * goroutine's stack for its own. False for any other function. */
static bool ends_go_stack(struct image *image, uint64_t offset, enum way_out *way)
{
	static const struct {
		const char *prefix;
		enum way_out way;
	} ends[] = {
		{ "runtime.goexit.", WAY_IS_OUTERMOST }, { "runtime.mstart.", WAY_IS_OUTERMOST },
		{ "runtime.rt0_go", WAY_IS_OUTERMOST },	 { "runtime.systemstack.", WAY_NONE },
		{ "runtime.mcall", WAY_NONE },		 { "runtime.morestack", WAY_NONE },
		{ "runtime.asmcgocall", WAY_NONE },
	};
	const struct symbol *symbol = image_symbol_at(image, offset);

	for (size_t i = 0; symbol && i < COUNT_OF(ends); i++) {
		*way = ends[i].way;
		if (has_prefix(image_symbol_linkage_name(image, symbol), ends[i].prefix))
			return true;
	}
	return false;
}

static enum way_out find_way(const struct stack_walk *walk, struct known_place *place)
{
	const struct mapping *mapping = place->mapping;
	const struct image_description *file = image_describe(mapping->image);
	bool returns = !place->is_interrupted;

	if (mapping_is_generated(mapping) || has_prefix(file->path, "/memfd:"))
		return WAY_BY_FRAME_POINTER;
	/* Not every C library has rules for it, and the vdso of aarch64 has none. */
	if (returns && sigreturn_starts_at(mapping, place->address))
		return WAY_OVER_SIGNAL;

	uint64_t offset = mapping_offset(mapping, place->address - returns);
	enum way_out way;
	if (returns && ends_go_stack(mapping->image, offset, &way))
		return way;
	if ((place->rule = image_frame_rule(mapping->image, offset)))
		return WAY_BY_RULE;
	if (!returns && is_in_sigreturn(walk, place->address))
		return WAY_OVER_SIGNAL;
	/* The vdso has frame pointers. Whether a file has, which was not found, cannot be told. */
	if (image_state(mapping->image) != IMAGE_FOUND)
		return file->kind == IMAGE_VDSO ? WAY_BY_FRAME_POINTER : WAY_NONE;
	if (image_is_start_code(mapping->image, offset) ||
	    (returns && is_planted(mapping, place->address)))
		return WAY_IS_OUTERMOST;
	return WAY_BY_FRAME_POINTER;
}

static const struct known_place *place_of(struct unwinder *unwinder, const struct stack_walk *walk)
{
	uint64_t address = walk->registers[REGISTER_PC];
	bool is_interrupted = walk->came_by == BY_INTERRUPT;
	struct known_place *place =
		&unwinder->places[hash_pair(address, walk->mapping->index) % KNOWN_PLACES];

	if (UNLIKELY(place->address != address || place->mapping != walk->mapping ||
		     place->is_interrupted != is_interrupted)) {
		*place = (struct known_place){ .address = address,
					       .mapping = walk->mapping,
					       .is_interrupted = is_interrupted };
		place->way = find_way(walk, place);
	}
	return place;
}

static enum step_result step(struct stack_walk *walk, const struct known_place *place)
{
	walk->unread = 0;
	switch (place->way) {
	case WAY_BY_RULE:
		return step_by_rule(walk, place->rule);
	case WAY_OVER_SIGNAL:
		return step_over_signal(walk);
	case WAY_BY_FRAME_POINTER:
		return step_by_frame_pointer(walk);
	default:
		return place->way == WAY_IS_OUTERMOST ? STEP_AT_OUTERMOST : STEP_FAILED;
	}
}

/* False if the frame cannot be in any code. */
static bool find_mapping(struct stack_walk *walk)
{
	walk->registers[REGISTER_PC] &= walk->machine->address_mask;
	uint64_t address = walk->registers[REGISTER_PC] - (walk->came_by != BY_INTERRUPT);

	if (!mapping_holds(walk->mapping, address))
		walk->mapping = layout_find(walk->layout, address);
	return walk->mapping && address < CONTEXT_FIRST &&
	       (walk->mapping->executable || walk->came_by != BY_FRAME_POINTER);
}

static void add_entry(chain_entries *chain, uint64_t entry)
{
	chain->items[chain->count++] = entry;
}

/* Adds the frames from the walk's own on. The chain has room for them. False if it is cut short. */
static bool add_frames(struct unwinder *unwinder, struct stack_walk *walk)
{
	chain_entries *chain = &unwinder->chain;
	size_t first = chain->count;
	/* On x86, perf 6.1 takes one off the start of sigreturn too. */
	bool sigreturn_is_exact =
		walk->machine->link != NO_REGISTER || (unwinder->changes & CHANGE_CHAIN_ADDRESSES);

	while (chain->count - first < MOST_UNWOUND_FRAMES && find_mapping(walk)) {
		const struct known_place *place = place_of(unwinder, walk);
		/* The marker tells readers that no call comes before the address. */
		if (place->is_interrupted && chain->count > first)
			add_entry(chain, CONTEXT_USER);
		bool is_exact = place->is_interrupted ||
				(place->way == WAY_OVER_SIGNAL && sigreturn_is_exact);
		add_entry(chain, place->address - !is_exact);

		enum step_result result = step(walk, place);
		if (result != STEP_TAKEN)
			return result == STEP_AT_OUTERMOST;
	}
	walk->unread = 0;
	return false;
}

static void start_walk(const struct perf_sample *sample, struct stack_walk *walk)
{
	const struct unwind_machine *machine = walk->machine;
	const uint64_t *value = sample->user_registers.values;

	for (uint64_t mask = sample->user_registers.mask; mask; mask &= mask - 1, value++) {
		size_t bit = __builtin_ctzll(mask);
		if (bit < machine->sampled_count)
			walk_set(walk, machine->sampled[bit], *value);
	}
	walk->copy = sample->stack;
	walk->copy_start = walk->registers[machine->sp];
	walk->copy_size = sample->stack_used;
}

/* A thread's usual stack has 8 MiB. What lies further is on another, as after sigaltstack(). */
static bool ran_past_copy(const struct stack_walk *walk, const struct perf_sample *sample)
{
	return sample->stack_used == sample->stack_size &&
	       walk->unread - walk->copy_start < (8 << 20);
}

static bool unwind(struct unwinder *unwinder, struct stack_walk *walk, struct perf_sample *sample)
{
	enum { MARKS = 3 };
	chain_entries *chain = &unwinder->chain;
	size_t kernel_length = chain_kernel_length(sample);

	chain->count = 0;
	if (!vec_reserve(chain, kernel_length + MOST_UNWOUND_FRAMES + MARKS) ||
	    (!unwinder->places &&
	     !(unwinder->places = calloc(KNOWN_PLACES, sizeof(*unwinder->places)))))
		return false;
	while (chain->count < kernel_length)
		add_entry(chain, sample->callchain[chain->count]);
	add_entry(chain, CONTEXT_USER);

	start_walk(sample, walk);
	uint64_t ip = walk->registers[REGISTER_PC];
	unwinder->counts.unwound++;
	if (sample->user_registers.abi != REGISTERS_OF_64_BITS || !add_frames(unwinder, walk)) {
		if (chain->count == kernel_length + 1 && ip < CONTEXT_FIRST)
			add_entry(chain, ip);
		add_entry(chain, TRUNCATION_MARK);
		if (ran_past_copy(walk, sample))
			unwinder->counts.past_copy++;
		else
			unwinder->counts.not_followed++;
	}
	sample->callchain = chain->items;
	sample->callchain_count = chain->count;
	return true;
}

bool unwinder_complete(struct unwinder *unwinder, const struct layout *layout,
		       struct perf_sample *sample)
{
	struct stack_walk walk = { .machine = unwinder->machines[sample->event->index],
				   .layout = layout };
	if (!walk.machine || !sample->stack_size)
		return true;

	/* Amid an exec or an exit there is no stack, and the registers are of a former program. */
	bool has_user_part =
		sample->user_registers.values &&
		(sample->stack_used || (sample->misc & MISC_CPUMODE_MASK) == MISC_USER);
	bool fits = !has_user_part || unwind(unwinder, &walk, sample);
	sample->stack = NULL;
	sample->stack_size = sample->stack_used = 0;
	return fits;
}

void unwinder_count(const struct unwinder *unwinder, struct chain_counts *out)
{
	chain_counts_add(out, unwinder->counts);
}
