/* A stack pass gives the functions. It does not say where a call was made, so a walk adds that. */
#include "profile/diff/stack_at.h"

#include "flow/idioms.h"
#include "profile/profile.h"

/* A step has the time of the packet before it, and a pass one that is spread up to the next. */
enum { TIME_MARGIN_NS = 10 * 1000 * 1000 };

struct stack_search {
	const struct thread *thread;
	uint64_t instructions;
	struct stack_at *stack;
};

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)tree;
	const struct stack_search *search = context;
	uint64_t start = call->start.instructions;

	if (call->thread != search->thread || start >= search->instructions ||
	    start + call->spent.instructions < search->instructions)
		return 0;
	struct stack_entry entry = { .function = call->function, .entered_after = start };
	return vec_push(&search->stack->entries, entry) ? 0 : fail_memory(err);
}

static void restart(void *context)
{
	((struct stack_search *)context)->stack->entries.count = 0;
}

static int find_functions(const struct recording *recording, struct stack_search *search,
			  uint64_t last_time, struct progress progress, struct hind_error *err)
{
	struct range times = { .last = last_time };
	struct filter filter = { .times = { .ranges = { .items = &times, .count = 1 } } };
	struct profile_options options = { .filter = &filter,
					   .skips = SKIPS_ALL,
					   .progress = progress };
	struct call_sink sink = { .call = take_call, .restart = restart, .context = search };

	profile_free(&search->stack->profile);
	return profile_build(recording, &options, &sink, err, &search->stack->profile);
}

struct call_site {
	struct code_place at;
	uint64_t return_ip, instructions;
};

typedef VEC(struct call_site) call_sites;

static void call_sites_free(call_sites *sites)
{
	vec_free(sites);
}

/* After a longjmp, the calls that it left stay listed until one further out returns. */
static void note_return(call_sites *sites, uint64_t to)
{
	enum { MOST_SEARCHED = 64 };

	for (size_t left = sites->count; left && sites->count - left < MOST_SEARCHED; left--) {
		if (sites->items[left - 1].return_ip == to) {
			sites->count = left - 1;
			return;
		}
	}
}

/* False when out of memory. */
static bool follow_block(const struct thread_walk *walk, uint64_t instructions, call_sites *sites)
{
	const struct block *block = walk->block;
	struct call_site site = { .at = { .mapping = block->mapping, .ip = block_last_ip(block) },
				  .return_ip = block_end(block),
				  .instructions = instructions };

	if (block->class == INSN_RETURN)
		note_return(sites, walk->next_ip);
	return !block_pushes_return(block) || vec_push(sites, site);
}

static int list_calls(struct thread_walk *walk, uint64_t instructions, call_sites *sites,
		      struct hind_error *err)
{
	for (;;) {
		int kind = thread_walk_next(walk, err);
		if (kind <= WALKED_END || walk->instructions >= instructions)
			return kind < 0 ? kind : 0;
		if (kind == WALKED_BLOCK && !follow_block(walk, walk->instructions, sites))
			return fail_memory(err);
	}
}

static bool copy_sites(const call_sites *from, call_sites *to)
{
	to->count = 0;
	vec_for_each(site, from)
		if (!vec_push(to, *site))
			return false;
	return true;
}

/* The calls that were open when @child was forked. For it they are at instruction 0. */
static int list_inherited_calls(struct walked_trace *trace, const struct thread *child,
				struct progress progress, struct hind_error *err, call_sites *out)
{
	const struct trace_traits *traits = &trace->recording->trace;
	const struct thread *parent = child->parent;
	if (!parent || parent->pid == child->pid || traits->timeless ||
	    !walked_trace_instructions(trace, parent))
		return 0;

	AUTO(call_sites_free) call_sites sites = { 0 };
	TRY(list_inherited_calls(trace, parent, progress, err, &sites));
	AUTO(thread_walk_close) struct thread_walk walk = { 0 };
	TRY(thread_walk_open(&walk, trace, parent, progress, err));
	for (;;) {
		int kind = thread_walk_next(&walk, err);
		if (kind <= WALKED_END)
			return kind < 0 ? kind : 0;
		if (kind == WALKED_GAP)
			sites.count = out->count = 0;
		if (kind != WALKED_BLOCK)
			continue;
		if (trace_time(traits, walk.ticks) > child->fork_time)
			return 0;
		bool forks = insn_is_far(walk.block->class) &&
			     code_follows_clone(walk.block->mapping, block_end(walk.block));
		if (!follow_block(&walk, 0, &sites) || (forks && !copy_sites(&sites, out)))
			return fail_memory(err);
	}
}

/* A frame's place is its last call before the next frame began, which may be by a tail call. */
static void place_calls(struct stack_at *stack, const call_sites *sites)
{
	size_t left = sites->count;

	for (size_t i = 1; i < stack->entries.count; i++) {
		struct stack_entry *entry = &stack->entries.items[i];
		for (; left && !entry->at.ip &&
		       (sites->items[left - 1].instructions > entry->entered_after ||
			!entry->entered_after);
		     left--) {
			const struct call_site *site = &sites->items[left - 1];
			if (site->instructions <= entry[-1].entered_after &&
			    function_range_at(stack->profile.functions, site->at.mapping,
					      site->at.ip)
					    .function == entry->function)
				entry->at = site->at;
		}
	}
}

int stack_at_find(struct walked_trace *trace, const struct thread *thread,
		  const struct flow_step *step, struct progress progress, struct hind_error *err,
		  struct stack_at *out)
{
	const struct recording *recording = trace->recording;
	struct stack_search search = { .thread = thread,
				       .instructions = step->instructions,
				       .stack = out };

	TRY(find_functions(recording, &search,
			   trace_time(&recording->trace, step->ticks) + TIME_MARGIN_NS, progress,
			   err));
	if (!out->entries.count)
		TRY(find_functions(recording, &search, END_OF_TIME, progress, err));
	if (!out->entries.count)
		return 0;
	out->entries.items->at = step->from;

	AUTO(thread_walk_close) struct thread_walk walk = { 0 };
	AUTO(call_sites_free) call_sites sites = { 0 };
	/* Only a forked process has a call that was made before its first instruction. */
	if (out->entries.count > 1 && !vec_last(&out->entries)[-1].entered_after)
		TRY(list_inherited_calls(trace, thread, progress, err, &sites));
	TRY(thread_walk_open(&walk, trace, thread, progress, err));
	TRY(list_calls(&walk, step->instructions, &sites, err));
	place_calls(out, &sites);
	return 0;
}

void stack_at_free(struct stack_at *stack)
{
	vec_free(&stack->entries);
	profile_free(&stack->profile);
}
