#include "api/flow.h"
#include "pt/hops.h"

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

enum { MOST_WRITTEN = RUN_MOST_BLOCKS + HOPS_IN_GROUP };

static struct hind_branch branch_now(const struct flow_reader *reader, uint64_t from, uint64_t to,
				     uint32_t flags)
{
	return (struct hind_branch){ reader->time, reader->pid, reader->tid, reader->cpu,
				     flags,	   from,	to };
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

/* As vectors and words, a branch is written with three stores. */
typedef uint64_t word_pair __attribute__((vector_size(16)));
_Static_assert(offsetof(struct hind_branch, pid) == 8 && offsetof(struct hind_branch, cpu) == 16 &&
		       offsetof(struct hind_branch, flags) == 20,
	       "what put_group() relies on");

/* Writes a whole group, since a loop that ends at its last branch would be mispredicted. */
static ALWAYS_INLINE void put_group(const struct hop_group *group, word_pair time_and_thread,
				    uint64_t cpu_and_flags, struct hind_branch *out)
{
#pragma GCC unroll 8
	for (int i = 0; i < HOPS_IN_GROUP; i++) {
		uint8_t *bytes = (uint8_t *)&out[i];
		uint64_t word = cpu_and_flags | (uint64_t)group->flags[i] << 32;
		memcpy(bytes, &time_and_thread, sizeof(time_and_thread));
		memcpy(bytes + offsetof(struct hind_branch, cpu), &word, sizeof(word));
		memcpy(bytes + offsetof(struct hind_branch, from_ip), &group->ips[i],
		       sizeof(group->ips[i]));
	}
}

/* For whole strides that another follows. Stops at @stop, or once it is past @last. */
static struct hind_branch *add_inner_strides(struct flow_reader *reader, const struct stride *stop,
					     struct hind_branch *out,
					     const struct hind_branch *last)
{
	const struct stride *stride = reader->stride;
	uint64_t thread = (uint32_t)reader->pid | (uint64_t)reader->tid << 32;
	uint64_t cpu_and_flags = (uint32_t)reader->cpu | (uint64_t)reader->flags << 32;
	word_pair time_and_thread = { reader->time, thread };

	for (; stride < stop && out <= last; stride++) {
		const struct run *run = stride->run;
		unsigned count = run->branches, open = run_hops(run, 0)->open;
		uint64_t time_before = reader->time;
		bool moves_on = stride->time > reader->tsc;

		__builtin_prefetch(run_hops(stride[stop - stride > 8 ? 8 : 0].run, 0));
		if (UNLIKELY(moves_on)) {
			flow_reader_set_time(reader, stride->time);
			time_and_thread[0] = reader->time;
		}
		put_group(run_hops(run, 0), time_and_thread, cpu_and_flags, out);
		for (unsigned i = HOPS_IN_GROUP; UNLIKELY(i < count); i += HOPS_IN_GROUP)
			put_group(run_hops(run, i / HOPS_IN_GROUP), time_and_thread, cpu_and_flags,
				  out + i);
		if (UNLIKELY(moves_on))
			for (unsigned i = 0; i < run_hops(run, 0)->in_lead; i++)
				out[i].time = time_before;
		out[open].to_ip = run_hops(stride[1].run, 0)->entry;
		out += count;
	}
	reader->stride = stride;
	return out;
}

static void *expand(struct flow_reader *reader, void *items, const void *end)
{
	struct hind_branch *out = items;
	const struct hind_branch *last = (const struct hind_branch *)end - MOST_WRITTEN;

	while (reader->stride < reader->stop && out <= last) {
		if (reader->stride == reader->merged.passage.first ||
		    reader->stride + 1 == reader->stop)
			out = add_stride(reader, reader->stride++, out);
		else
			out = add_inner_strides(reader, reader->stop - 1, out, last);
	}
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
	static const struct flow_kind kind = { sizeof(struct hind_branch), MOST_WRITTEN, false,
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
