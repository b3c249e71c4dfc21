#include "api/flow.h"

static struct hind_instruction instruction_now(const struct flow_reader *reader, uint64_t ip,
					       uint32_t length)
{
	return (struct hind_instruction){ reader->time, ip,	     reader->pid,
					  reader->tid,	reader->cpu, length };
}

/* All of the block's instructions but the last. */
static struct hind_instruction *add_body(const struct flow_reader *reader,
					 const struct block *block, struct hind_instruction *out)
{
	uint8_t lengths[UINT8_MAX];
	uint64_t ip = block->ip;

	if (block->instructions > 1)
		block_lengths(block, lengths);
	for (unsigned i = 0; i + 1 < block->instructions; ip += lengths[i++])
		*out++ = instruction_now(reader, ip, lengths[i]);
	return out;
}

/* Such an instruction has the event's time. */
static bool ends_in_event(const struct passage *passage, const struct stride *stride)
{
	const struct trail_event *next = passage->next;
	return next->kind == TRAIL_BRANCH && next->branch.by_instruction &&
	       stride + 1 == passage->trail->strides.items + next->strides;
}

static struct hind_instruction *add_stride(struct flow_reader *reader, const struct stride *stride,
					   struct hind_instruction *out)
{
	const struct passage *passage = &reader->merged.passage;
	const struct run *run = stride->run;
	bool skips_lead = stride == passage->first && passage->skips_lead;

	for (unsigned i = skips_lead ? run->lead : 0; i < run->count; i++) {
		const struct block *block = run->blocks[i];
		if (!skips_lead || i != run->lead)
			out = add_body(reader, block, out);
		if (i == run->lead && stride == passage->end)
			break;
		if (i == run->lead && stride->time > reader->tsc)
			flow_reader_set_time(reader, stride->time);
		if (i + 1 < run->count || !ends_in_event(passage, stride))
			*out++ = instruction_now(reader, block_last_ip(block), block->last_length);
	}
	return out;
}

static void *expand(struct flow_reader *reader, void *items, const void *end)
{
	struct hind_instruction *out = items;

	while (reader->stride < reader->stop &&
	       reader->stride->run->instructions <= (const struct hind_instruction *)end - out)
		out = add_stride(reader, reader->stride++, out);
	return out;
}

/* The instruction ends the stride before the event, unless that is in an earlier trail. */
static uint32_t length_at_event(const struct trail *trail, const struct trail_event *event)
{
	if (event->strides) {
		const struct run *run = trail->strides.items[event->strides - 1].run;
		return run->blocks[run->count - 1]->last_length;
	}
	return 0;
}

static void *add_event(struct flow_reader *reader, const struct trail_event *event, void *item)
{
	struct hind_instruction *out = item;

	if (event->branch.by_instruction)
		*out++ = instruction_now(reader, event->branch.from,
					 length_at_event(&reader->merged.piece->trail, event));
	return out;
}

static int open_instructions(void *reader, const struct request *request, struct hind_error *err)
{
	static const struct flow_kind kind = { sizeof(struct hind_instruction), UINT8_MAX, true,
					       expand, add_event };
	return flow_reader_open(reader, &kind, request, err);
}

const struct reader_kind instruction_reader = {
	.type = "hind_instruction",
	.item_size = sizeof(struct hind_instruction),
	.reader_size = sizeof(struct flow_reader),
	.needs_pt = true,
	.open = open_instructions,
	.read = flow_reader_read,
	.close = flow_reader_close,
};
