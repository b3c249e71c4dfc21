#include "api/flow.h"

static struct hind_instruction instruction_now(const struct flow_reader *reader, uint64_t ip,
					       uint32_t length)
{
	return (struct hind_instruction){ .time = reader->time,
					  .ip = ip,
					  .pid = reader->pid,
					  .tid = reader->tid,
					  .cpu = reader->cpu,
					  .length = length };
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

static struct hind_instruction *add_visit(struct flow_reader *reader, const struct run_visit *visit,
					  struct hind_instruction *out)
{
	const struct trail_slice *slice = &reader->merged.slice;
	const struct run *run = visit->run;
	bool starts_at_timing = visit == slice->first && slice->starts_at_timing;

	for (unsigned i = starts_at_timing ? run->timed_block : 0; i < run->count; i++) {
		const struct block *block = run->blocks[i];
		if (!starts_at_timing || i != run->timed_block)
			out = add_body(reader, block, out);
		if (i == run->timed_block && visit == slice->end)
			break;
		if (i == run->timed_block && visit->time > reader->tsc)
			flow_reader_set_time(reader, visit->time);
		if (i + 1 < run->count || !slice_ends_in_event(slice, visit))
			*out++ = instruction_now(reader, block_last_ip(block), block->last_length);
	}
	return out;
}

static void *expand(struct flow_reader *reader, void *items, const void *end)
{
	struct hind_instruction *out = items;

	while (reader->visit < reader->stop &&
	       reader->visit->run->instructions <= (const struct hind_instruction *)end - out)
		out = add_visit(reader, reader->visit++, out);
	return out;
}

/* The instruction ends the visit before the event, unless that is in an earlier trail. */
static uint32_t length_at_event(const struct trail *trail, const struct trail_event *event)
{
	const struct block *block = trail_block_before(trail, event);
	return block ? block->last_length : 0;
}

static void *add_event(struct flow_reader *reader, const struct trail_event *event, void *item)
{
	struct hind_instruction *out = item;

	if (event->branch.by_instruction)
		*out++ = instruction_now(reader, event->branch.from,
					 length_at_event(&reader->merged.decoded->trail, event));
	return out;
}

static int open_instructions(void *reader, const struct request *request, struct hind_error *err)
{
	static const struct flow_kind kind = { .item_size = sizeof(struct hind_instruction),
					       .most_in_visit = UINT8_MAX,
					       .every_instruction = true,
					       .expand = expand,
					       .add_event = add_event };
	return flow_reader_open(reader, &kind, request, err);
}

static bool passes(const struct request *request, const void *item)
{
	const struct hind_instruction *instruction = item;
	return request_accepts(request, instruction->time, instruction->tid, instruction->cpu);
}

const struct reader_kind instruction_reader = {
	.type = "hind_instruction",
	.item_size = sizeof(struct hind_instruction),
	.reader_size = sizeof(struct flow_reader),
	.needs_flow = true,
	.passes = passes,
	.open = open_instructions,
	.read = flow_reader_read,
	.close = flow_reader_close,
};
