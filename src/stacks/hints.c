#include "stacks/hints.h"

#include "base/search.h"

/* Past these, doubts are settled without hindsight, so that memory stays bounded. */
enum { MOST_HINTS = 4 << 20, MOST_NODES = 2 << 20 };

void hints_forget(struct hints *hints)
{
	vec_for_each(list, &hints->by_stack)
		vec_free(&list->hints);
	vec_free(&hints->by_stack);
	vec_free(&hints->nodes);
}

void hints_destroy(struct hints *hints)
{
	if (!hints)
		return;
	hints_forget(hints);
	table_free(&hints->nodes_by_ip);
	free(hints);
}

void hints_complete(struct hints *hints)
{
	hints->complete = true;
	table_free(&hints->nodes_by_ip);
}

static void note_doubt(struct hints *hints, size_t stack, uint64_t instructions)
{
	struct hint_list *list = &hints->by_stack.items[stack];
	const struct hint *last = list->hints.count ? vec_last(&list->hints) : NULL;

	/* One that no return followed is of no use. */
	if (last && !last->last_caller && !last->is_set_aside) {
		list->hints.count--;
		hints->total--;
	}
	list->told = (struct hint_place){ 0 };
	if (hints->total < MOST_HINTS) {
		hints->failed |=
			!vec_push(&list->hints, (struct hint){ .instructions = instructions });
		hints->total++;
		list->told = (struct hint_place){ .stack = stack, .number = list->hints.count };
	}
}

/* The one that the returns of @stack tell of, or NULL. */
static struct hint *told_hint(const struct hints *hints, size_t stack)
{
	if (hints->complete || hints->failed || stack >= hints->by_stack.count)
		return NULL;
	struct hint_place place = hints->by_stack.items[stack].told;
	return place.number ? &hints->by_stack.items[place.stack].hints.items[place.number - 1]
			    : NULL;
}

struct hint_place hints_set_aside(struct hints *hints, size_t stack)
{
	struct hint *hint = told_hint(hints, stack);
	if (!hint)
		return (struct hint_place){ 0 };

	struct hint_place place = hints->by_stack.items[stack].told;
	hint->is_set_aside = true;
	hints->by_stack.items[stack].told = (struct hint_place){ 0 };
	return place;
}

void hints_take_up(struct hints *hints, size_t stack, struct hint_place place)
{
	if (!hints->complete && stack < hints->by_stack.count)
		hints->by_stack.items[stack].told = place;
}

/* The first at @instructions, or NULL. */
static const struct hint *find_hint(const struct hint_list *list, uint64_t instructions)
{
	size_t first = PARTITION_POINT(at, list->hints.count,
				       list->hints.items[at].instructions < instructions);
	bool is_found =
		first < list->hints.count && list->hints.items[first].instructions == instructions;
	return is_found ? &list->hints.items[first] : NULL;
}

bool hints_ask(struct hints *hints, size_t stack, uint64_t instructions, caller_list *answer)
{
	answer->count = 0;
	if (!hints->complete) {
		hints->failed |= !vec_extend_to(&hints->by_stack, stack + 1);
		if (!hints->failed)
			note_doubt(hints, stack, instructions);
		return !hints->failed;
	}

	const struct hint *hint = stack < hints->by_stack.count
					  ? find_hint(&hints->by_stack.items[stack], instructions)
					  : NULL;
	uint32_t last = hint ? hint->last_caller : 0;
	size_t count = 0;
	for (uint32_t node = last; node; node = hints->nodes.items[node].before)
		count++;
	if (!vec_reserve(answer, count))
		return false;
	for (size_t i = answer->count = count; i--; last = hints->nodes.items[last].before)
		answer->items[i] = hints->nodes.items[last].caller;
	return true;
}

void hints_tell(struct hints *hints, size_t stack, struct caller caller)
{
	struct hint *hint = told_hint(hints, stack);
	if (!hint || hints->nodes.count >= MOST_NODES)
		return;

	uint32_t *last = &hint->last_caller;
	struct table_entry *entry =
		table_insert(&hints->nodes_by_ip, caller.ip,
			     hash_pair((uintptr_t)caller.function, 0) << 32 | *last);
	if (!entry || !vec_extend_to(&hints->nodes, 1) || !vec_reserve(&hints->nodes, 1)) {
		hints->failed = true;
		return;
	}
	if (!entry->number) {
		entry->number = hints->nodes.count;
		hints->nodes.items[hints->nodes.count++] =
			(struct hint_node){ .caller = caller, .before = *last };
	}
	*last = entry->number;
}
