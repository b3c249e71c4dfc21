#include "api/flow.h"
#include "flow/packed_branches.h"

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

enum { MOST_WRITTEN = RUN_MOST_BLOCKS + BRANCHES_IN_GROUP };

static struct hind_branch branch_now(const struct flow_reader *reader, uint64_t from, uint64_t to,
				     uint32_t flags)
{
	return (struct hind_branch){ .time = reader->time,
				     .pid = reader->pid,
				     .tid = reader->tid,
				     .cpu = reader->cpu,
				     .flags = flags,
				     .from_ip = from,
				     .to_ip = to };
}

/* @taken is the set of those that are wanted. */
static struct hind_branch *add_taken(const struct flow_reader *reader,
				     const struct run_visit *visit, unsigned taken,
				     struct hind_branch *out)
{
	for_each_branch(branch, visit->run, taken)
		*out++ = branch_now(reader, block_last_ip(branch.block),
				    slice_target(&reader->merged.slice, visit, branch.index),
				    branch_flags_of(branch.block->class) | reader->flags);
	return out;
}

static struct hind_branch *add_visit(struct flow_reader *reader, const struct run_visit *visit,
				     struct hind_branch *out)
{
	unsigned taken = slice_branches(&reader->merged.slice, visit);
	unsigned before_timing = taken & run_branches_before_timing(visit->run);

	out = add_taken(reader, visit, before_timing, out);
	if (visit->time > reader->tsc)
		flow_reader_set_time(reader, visit->time);
	return add_taken(reader, visit, taken - before_timing, out);
}

/* The tuned path is limited by its stores. It writes addresses a whole group at a time, since a
 * loop that ended at a run's last branch would be mispredicted; and what all branches share only
 * afterwards, and so only once for each. */

enum { BATCH_SIZE = 256, PREFETCHED_VISITS = 8 };

typedef uint32_t halves __attribute__((vector_size(16)));
typedef uint64_t words __attribute__((vector_size(16)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (halves){ __VA_ARGS__ })
#endif

/* Branches that have only their addresses so far. */
struct branch_batch {
	struct hind_branch *branches;
	size_t count;
	uint8_t flags[BATCH_SIZE + MOST_WRITTEN + sizeof(uint64_t)];
};

static ALWAYS_INLINE void put_group(const struct branch_group *group, uint64_t entry,
				    struct hind_branch *out, uint8_t *flags)
{
	halves whole = (halves)(words){ entry }, uppers = SHUFFLE(whole, whole, 1, 1, 1, 1);

#pragma GCC unroll 3
	for (int i = 0; i < BRANCHES_IN_GROUP; i += 2) {
		halves lowers;
		memcpy(&lowers, &group->ips[i], sizeof(lowers));
		halves first = SHUFFLE(lowers, uppers, 0, 4, 1, 5);
		halves second = SHUFFLE(lowers, uppers, 2, 6, 3, 7);
		memcpy((uint8_t *)&out[i] + offsetof(struct hind_branch, from_ip), &first,
		       sizeof(first));
		memcpy((uint8_t *)&out[i + 1] + offsetof(struct hind_branch, from_ip), &second,
		       sizeof(second));
	}
	memcpy(flags, (const uint8_t *)group + offsetof(struct branch_group, flags),
	       sizeof(uint64_t));
}

/* Takes visits before @stop while the time stays the same, and the batch is no longer
 * than @most. */
static void start_batch(struct flow_reader *reader, const struct run_visit *stop, size_t most,
			struct branch_batch *batch)
{
	const struct run_visit *visit = reader->visit;
	struct hind_branch *out = batch->branches;
	uint8_t *flags = batch->flags;
	const uint8_t *last = flags + most;

	for (uint64_t tsc = reader->tsc; visit < stop && flags <= last && visit->time <= tsc;
	     visit++) {
		const struct branch_group *group = packed_branches_of(visit->run);
		size_t count = group->count, open = group->open;
		uint64_t entry = group->entry, next = packed_branches_of(visit[1].run)->entry;

		if (LIKELY(stop - visit > PREFETCHED_VISITS))
			__builtin_prefetch(
				&packed_branches_of(visit[PREFETCHED_VISITS].run)->count);
		put_group(group, entry, out, flags);
		if (UNLIKELY(count > BRANCHES_IN_GROUP)) {
			if (count == BRANCHES_DO_NOT_FIT)
				break;
			for (size_t i = BRANCHES_IN_GROUP; i < count; i += BRANCHES_IN_GROUP)
				put_group(--group, entry, out + i, flags + i);
		}
		out[open].to_ip = next;
		out += count;
		flags += count;
	}
	reader->visit = visit;
	batch->count = flags - batch->flags;
}

_Static_assert(offsetof(struct hind_branch, pid) == 8 && offsetof(struct hind_branch, cpu) == 16 &&
		       offsetof(struct hind_branch, flags) == 20,
	       "finish_batch() writes members in pairs");

static void finish_batch(const struct flow_reader *reader, const struct branch_batch *batch)
{
	words time_and_thread = { reader->time,
				  (uint32_t)reader->pid | (uint64_t)reader->tid << 32 };
	uint64_t cpu_and_flags = (uint32_t)reader->cpu | (uint64_t)reader->flags << 32;
	uint8_t *bytes = (uint8_t *)batch->branches;

#pragma GCC unroll 2
	for (size_t i = 0, count = batch->count; i < count;
	     i++, bytes += sizeof(struct hind_branch)) {
		uint64_t word = cpu_and_flags | (uint64_t)batch->flags[i] << 32;
		memcpy(bytes, &time_and_thread, sizeof(time_and_thread));
		memcpy(bytes + offsetof(struct hind_branch, cpu), &word, sizeof(word));
	}
}

static void *expand(struct flow_reader *reader, void *items, const void *end)
{
	struct hind_branch *out = items;
	const struct hind_branch *last = (const struct hind_branch *)end - MOST_WRITTEN;

	/* A slice may have only a part of its first and last visits. */
	while (reader->visit < reader->stop && out <= last) {
		out = add_visit(reader, reader->visit++, out);
		if (out > last)
			break;
		struct branch_batch batch;
		batch.branches = out;
		start_batch(reader, reader->stop - 1, min_u64(last - out, BATCH_SIZE), &batch);
		finish_batch(reader, &batch);
		out += batch.count;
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
	static const struct flow_kind kind = { .item_size = sizeof(struct hind_branch),
					       .most_in_visit = MOST_WRITTEN,
					       .every_instruction = false,
					       .expand = expand,
					       .add_event = add_event };
	return flow_reader_open(reader, &kind, request, err);
}

static bool passes(const struct request *request, const void *item)
{
	const struct hind_branch *branch = item;
	return request_accepts(request, branch->time, branch->tid, branch->cpu);
}

const struct reader_kind branch_reader = {
	.type = "hind_branch",
	.item_size = sizeof(struct hind_branch),
	.reader_size = sizeof(struct flow_reader),
	.needs_flow = true,
	.passes = passes,
	.open = open_branches,
	.read = flow_reader_read,
	.close = flow_reader_close,
};
