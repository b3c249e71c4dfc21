#include "profile/code/sampled.h"

#include "profile/groups/group.h"
#include "profile/sampled.h"

/* In instructions. A longer stretch between two entries of a branch stack has missed a branch. */
enum { LONGEST_RANGE = 4096 };

void sampled_code_free(struct sampled_code *code)
{
	vec_free(&code->instructions);
	table_free(&code->numbers);
	edge_counts_free(&code->branches);
}

static int add_cost(struct sampled_code *code, const struct mapping *mapping, uint64_t ip,
		    const struct code_cost *cost, struct hind_error *err)
{
	struct code_place place = { .mapping = mapping, .ip = mapping ? ip : 0 };
	uint64_t number =
		table_intern(&code->numbers, place.ip, owned_mapping_key(mapping, cost->owner));
	if (!number || !vec_extend_to(&code->instructions, number))
		return fail_memory(err);

	code->instructions.items[number - 1].place = place;
	code->instructions.items[number - 1].cost.owner = cost->owner;
	code_cost_add(&code->instructions.items[number - 1].cost, cost);
	code_cost_add(&code->all, cost);
	return 0;
}

static void set_traits(struct code_cost *cost, unsigned traits)
{
	for (unsigned trait = 0; trait < ACCESS_TRAITS; trait++)
		cost->traits[trait] = traits >> trait & 1;
}

int sampled_code_add_sample(struct sampled_code *code, const struct recording *recording,
			    const struct item *item, const struct owner *owner,
			    struct hind_error *err)
{
	const struct perf_sample *sample = &item->sample;
	const struct space *space = &item->context.space;
	struct code_cost cost = { .owner = owner,
				  .self = { .count = 1, .amount = sample->period } };

	code->measures |= MEASURES_SAMPLES | MEASURES_PERIODS;
	if (sample->event->attr.sample_type & SAMPLE_DATA_SRC) {
		set_traits(&cost, access_traits_of_sample(sample));
		cost.latency = sample->weight;
		if (cost.traits[ACCESS_LOAD] || cost.traits[ACCESS_STORE])
			code->measures |= MEASURES_ACCESSES;
	}
	if (has_branch_history(&sample->event->attr) && sample->branch_count && !owner) {
		code->measures |= MEASURES_BRANCH_STACKS;
		TRY(edge_counts_add_stack(
			&code->branches, sample, space,
			item->record && repeats_newest_branch(recording_header(recording)), err));
	}

	const struct layout *layout = layout_of_mode(space, sample->misc & MISC_CPUMODE_MASK);
	return add_cost(code, layout_find(layout, sample->ip), sample->ip, &cost, err);
}

int sampled_code_add_operation(struct sampled_code *code, const struct access *operation,
			       const struct owner *owner, struct hind_error *err)
{
	const struct mapping *mapping = space_find(&operation->space, operation->ip);
	bool is_taken = operation->is_branch && !operation->falls_through;
	struct code_cost cost = { .owner = owner,
				  .self = { .count = 1, .amount = operation->latency },
				  .passes = operation->is_branch,
				  .not_taken = operation->is_branch && !is_taken,
				  .taken = is_taken,
				  .latency = operation->latency };

	set_traits(&cost, operation->traits);
	cost.mispredicted = cost.traits[ACCESS_BRANCH_MISS];
	code->measures |= MEASURES_SAMPLES | MEASURES_ACCESSES | MEASURES_PREDICTIONS;
	if (is_taken && operation->target &&
	    !links_add(&code->branches.edges,
		       &(struct link){ .from = image_offset_of(mapping, operation->ip),
				       .to = image_offset_of(
					       space_find(&operation->space, operation->target),
					       operation->target),
				       .count = 1 }))
		return fail_memory(err);
	return add_cost(code, mapping, operation->ip, &cost, err);
}

int sampled_code_finish(struct sampled_code *code, struct hind_error *err)
{
	TRY(edge_counts_finish_stacks(&code->branches, err));
	edge_counts_sort(&code->branches);
	vec_for_each(edge, &code->branches.edges.list)
		if (edge->predicted || edge->mispredicted)
			code->measures |= MEASURES_PREDICTIONS;
	return 0;
}

/* Whether the code can have run straight from @first to a branch that is @size bytes on. */
static bool is_straight(struct code_place first, uint64_t size, enum instruction_set isa)
{
	struct insn instruction;
	uint64_t at = 0;

	for (unsigned count = 0; at < size && count < LONGEST_RANGE; count++) {
		if (!place_decode(place_plus(first, at), isa, &instruction) ||
		    !(insn_may_fall_through(instruction.class) ||
		      instruction.class == INSN_SYSCALL))
			return false;
		at += instruction.length;
	}
	return at == size && place_decode(place_plus(first, at), isa, &instruction);
}

static bool visit_range(const struct link *range, struct code_place first, enum instruction_set isa,
			const struct cost_visitor *visitor)
{
	uint64_t size = range->to.offset - range->from.offset;
	struct insn instruction;

	if (!is_straight(first, size, isa))
		return true;
	for (uint64_t at = 0; at <= size; at += instruction.length) {
		place_decode(place_plus(first, at), isa, &instruction);
		bool falls_through = at < size && instruction.class == INSN_CONDITIONAL;
		struct code_cost cost = { .passes = range->count,
					  .not_taken = falls_through ? range->count : 0 };
		if (!visitor->instruction(visitor->context, place_plus(first, at), isa, &cost))
			return false;
	}
	return true;
}

bool sampled_code_visit(const struct sampled_code *code, const struct recording *recording,
			const struct cost_visitor *visitor)
{
	const struct system *system = recording->system;
	struct code_place from = { 0 };

	vec_for_each(sampled, &code->instructions)
		if (!visitor->instruction(visitor->context, sampled->place,
					  place_isa(recording, sampled->place), &sampled->cost))
			return false;
	vec_for_each(range, &code->branches.ranges.list) {
		from = place_of_offset(system, range->from, from);
		if (!visit_range(range, from, place_isa(recording, from), visitor))
			return false;
	}
	vec_for_each(edge, &code->branches.edges.list) {
		struct code_cost cost = { .taken = edge->count,
					  .mispredicted = edge->mispredicted,
					  .cycles = edge->cycles,
					  .timed = edge->timed };
		from = place_of_offset(system, edge->from, from);
		if ((code->measures & MEASURES_BRANCH_STACKS) &&
		    !visitor->instruction(visitor->context, from, place_isa(recording, from),
					  &cost))
			return false;
		if (visitor->target &&
		    !visitor->target(visitor->context, from,
				     place_of_offset(system, edge->to, from), edge->count))
			return false;
	}
	return true;
}
