#include "api/flow.h"

#define SAME_FLAG(name)                                               \
	_Static_assert((int)HIND_BRANCH_##name == (int)BRANCH_##name, \
		       "flags are passed on as they are")
SAME_FLAG(TAKEN);
SAME_FLAG(CALL);
SAME_FLAG(RETURN);
SAME_FLAG(CONDITIONAL);
SAME_FLAG(SYSCALL);
SAME_FLAG(ASYNC);
SAME_FLAG(INTERRUPT);
SAME_FLAG(TX_ABORT);
SAME_FLAG(TRACE_BEGIN);
SAME_FLAG(TRACE_END);
SAME_FLAG(IN_TX);
SAME_FLAG(VM_ENTRY);
SAME_FLAG(VM_EXIT);
SAME_FLAG(INTERRUPTS_OFF);
SAME_FLAG(INTERRUPTS_TOGGLED);

static struct hind_branch branch_now(const struct flow_reader *reader, uint64_t from, uint64_t to,
				     uint32_t flags)
{
	return (struct hind_branch){ reader->time, from,	to,   reader->pid,
				     reader->tid,  reader->cpu, flags };
}

/* @taken has a bit for each block of @stride whose branch is wanted. */
static struct hind_branch *add_taken(const struct flow_reader *reader, const struct stride *stride,
				     unsigned taken, struct hind_branch *out)
{
	for (; taken; taken &= taken - 1) {
		unsigned index = __builtin_ctz(taken);
		const struct block *block = stride->run->blocks[index];
		*out++ = branch_now(reader, block_last_ip(block),
				    passage_target(&reader->merged.passage, stride, index),
				    branch_flags_of(block->class) | reader->flags);
	}
	return out;
}

static struct hind_branch *add_stride(struct flow_reader *reader, const struct stride *stride,
				      struct hind_branch *out)
{
	unsigned taken = step_taken(passage_step_at(&reader->merged.passage, stride));
	unsigned in_lead = taken & ((1U << stride->run->lead) - 1);

	out = add_taken(reader, stride, in_lead, out);
	if (stride->time > reader->tsc)
		flow_reader_set_time(reader, stride->time);
	return add_taken(reader, stride, taken - in_lead, out);
}

static void *expand(struct flow_reader *reader, void *items, const void *end)
{
	struct hind_branch *out = items;
	const struct hind_branch *last = (const struct hind_branch *)end - RUN_MOST_BLOCKS;

	while (reader->stride < reader->stop && out <= last)
		out = add_stride(reader, reader->stride++, out);
	return out;
}

static void *add_event(struct flow_reader *reader, const struct trail_event *event, void *item)
{
	struct hind_branch *out = item;

	if (!event->branch.at_psb)
		*out++ = branch_now(reader, event->branch.from, event->branch.to,
				    event->branch.flags);
	return out;
}

static int open_branches(void *reader, const struct request *request, struct hind_error *err)
{
	static const struct flow_kind kind = { sizeof(struct hind_branch), RUN_MOST_BLOCKS, false,
					       expand, add_event };
	return flow_reader_open(reader, &kind, request, err);
}

const struct reader_kind branch_reader = {
	.type = "hind_branch",
	.item_size = sizeof(struct hind_branch),
	.reader_size = sizeof(struct flow_reader),
	.needs_pt = true,
	.open = open_branches,
	.read = flow_reader_read,
	.close = flow_reader_close,
};
