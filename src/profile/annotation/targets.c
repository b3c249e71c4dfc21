#include "profile/annotation/steps.h"

static struct branch_target target_at(const struct annotation *annotation, struct code_place place,
				      uint64_t count)
{
	struct function_range range =
		function_range_at(annotation->code.functions, place.mapping, place.ip);

	return (struct branch_target){ .address = place_address(place),
				       .function = place.mapping ? range.function : NULL,
				       .distance = range.end ? place.ip - range.start : 0,
				       .instruction = annotation_instruction_at(annotation, place),
				       .count = count };
}

/* Generated code runs on from one page into another, each of which is a mapping. */
static struct branch_target direct_target(const struct annotation *annotation,
					  const struct annotated_instruction *branch)
{
	const struct annotated_piece *piece = &annotation->pieces.items[branch->piece];
	int64_t distance = (int64_t)branch->decoded.length + branch->decoded.displacement;
	uint64_t address = branch->address + distance;
	uint32_t near = annotation_find_address(annotation, branch->piece, address);

	if (near != NO_INDEX)
		return (struct branch_target){ .address = address,
					       .function = annotation->function,
					       .distance = piece->end ? address - piece->start : 0,
					       .instruction = near,
					       .count = branch->cost.taken };
	return target_at(annotation,
			 place_of_target(annotation->code.recording->system,
					 annotation->code.functions, branch->place, distance),
			 branch->cost.taken);
}

static int by_instruction(const void *left, const void *right)
{
	return compare_u64(((const struct seen_target *)left)->instruction,
			   ((const struct seen_target *)right)->instruction);
}

static int by_place(const void *left, const void *right)
{
	const struct branch_target *a = left, *b = right;
	int order = compare_u64(a->address, b->address);
	if (!order)
		order = compare_u64(!a->function, !b->function);
	return order || !a->function ? order : function_compare(a->function, b->function);
}

static int by_falling_count(const void *left, const void *right)
{
	int order = compare_u64(((const struct branch_target *)right)->count,
				((const struct branch_target *)left)->count);
	return order ? order : by_place(left, right);
}

/* One place may have been mapped several times. Gives how many are left. */
static size_t merge_targets(struct branch_target *targets, size_t count)
{
	size_t kept = 0;

	qsort(targets, count, sizeof(*targets), by_place);
	for (size_t at = 0; at < count; at++) {
		if (kept && !by_place(&targets[kept - 1], &targets[at])) {
			targets[kept - 1].count += targets[at].count;
			if (targets[at].instruction < targets[kept - 1].instruction)
				targets[kept - 1].instruction = targets[at].instruction;
		} else {
			targets[kept++] = targets[at];
		}
	}
	qsort(targets, kept, sizeof(*targets), by_falling_count);
	return kept;
}

/* A trace gives targets for a direct branch only if that enters a retpoline. The passes that were
 * not followed through it keep the thunk as their target. */
static bool pass_retpoline(struct annotation *annotation, struct annotated_instruction *branch,
			   const struct seen_target *first, const struct seen_target *end)
{
	struct branch_target thunk = direct_target(annotation, branch);

	for (const struct seen_target *at = first;
	     at < end && at->instruction == first->instruction; at++)
		thunk.count -= min_u64(thunk.count, at->count);
	branch->decoded.class =
		branch->decoded.class == INSN_CALL ? INSN_INDIRECT_CALL : INSN_INDIRECT_JUMP;
	return !thunk.count || vec_push(&annotation->targets, thunk);
}

bool annotation_add_targets(struct annotation *annotation, seen_targets *seen)
{
	size_t next = 0;

	vec_for_each(target, seen)
		target->instruction = annotation_instruction_at(annotation, target->from);
	vec_sort(seen, by_instruction);
	for (uint32_t index = 0; index < annotation->instructions.count; index++) {
		struct annotated_instruction *branch = &annotation->instructions.items[index];
		size_t first = annotation->targets.count;
		if ((annotation->measures & MEASURES_TRACE) &&
		    insn_is_direct(branch->decoded.class) && next < seen->count &&
		    seen->items[next].instruction == index &&
		    !pass_retpoline(annotation, branch, seen->items + next,
				    seen->items + seen->count))
			return false;

		enum insn_class class = branch->decoded.class;
		bool varies =
			class == INSN_INDIRECT_JUMP || class == INSN_INDIRECT_CALL || !branch->code;
		if (insn_is_direct(class) &&
		    !vec_push(&annotation->targets, direct_target(annotation, branch)))
			return false;
		for (; next < seen->count && seen->items[next].instruction == index; next++)
			if (varies && !vec_push(&annotation->targets,
						target_at(annotation, seen->items[next].to,
							  seen->items[next].count)))
				return false;

		branch->first_target = first;
		if (annotation->targets.count > first)
			branch->target_count = merge_targets(annotation->targets.items + first,
							     annotation->targets.count - first);
		annotation->targets.count = first + branch->target_count;
	}
	return true;
}
