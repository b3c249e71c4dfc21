/* A PEBS record in a trace is a few blocks of numbered items, as in the processor manual. */
#include "pt/packet.h"
#include "samples/synth/state.h"

enum block_type {
	BLOCK_REGISTERS = 1,
	BLOCK_BASIC = 4,
	BLOCK_MEMORY = 5,
	BLOCK_FIRST_LBR = 8,
	BLOCK_LAST_LBR = 10,
	BLOCK_XMM = 16,
	BLOCK_TYPES,
};

enum { ITEMS_PER_BLOCK = 32, ITEMS_PER_BRANCH = 3 };
enum { ITEM_FLAGS, ITEM_RIP, ITEM_RAX };
enum { ITEM_IP, ITEM_COUNTERS, ITEM_TSC };
enum { ITEM_ADDRESS, ITEM_SOURCE, ITEM_LATENCY, ITEM_TSX };

/* perf's data source when nothing is known. */
#define UNKNOWN_DATA_SOURCE 0x1e05080021ULL

struct pebs_record {
	uint32_t present[BLOCK_TYPES];
	uint64_t items[BLOCK_TYPES][ITEMS_PER_BLOCK];
	uint8_t block; /* that is being read; 0 for one that we do not know */
	bool has_short_registers;
};

int pebs_take_packet(struct queue_state *queue, const struct pt_packet *packet,
		     struct hind_error *err)
{
	if (!queue->held.pebs)
		queue->held.pebs = calloc(1, sizeof(*queue->held.pebs));
	struct pebs_record *record = queue->held.pebs;
	if (!record)
		return fail_memory(err);

	if (packet->type == PT_BBP) {
		record->block = packet->payload < BLOCK_TYPES ? packet->payload : 0;
		if (record->block == BLOCK_REGISTERS)
			record->has_short_registers = packet->extra == sizeof(uint32_t);
	} else if (packet->extra < ITEMS_PER_BLOCK) {
		record->present[record->block] |= 1U << packet->extra;
		record->items[record->block][packet->extra] = packet->payload;
	}
	return 0;
}

void pebs_forget(struct queue_state *queue)
{
	if (queue->held.pebs)
		memset(queue->held.pebs->present, 0, sizeof(queue->held.pebs->present));
}

/* The CPU that a record is about, or its thread if the rings are threads'. */
static uint64_t ring_of(const struct synth *synth, int32_t cpu, int32_t tid)
{
	return (uint32_t)(synth->recording->trace.per_cpu ? cpu : tid);
}

int pebs_take_record(struct synth *synth, const struct perf_record *record, struct hind_error *err)
{
	struct span body = perf_record_body(record);
	uint64_t counter = span_u64(&body);
	if (!record->id.id)
		return 0;

	struct table_entry *entry = table_insert(
		&synth->pebs_events, ring_of(synth, record->id.cpu, record->id.tid), counter);
	if (!entry)
		return fail_memory(err);
	entry->number = record->id.id;
	return 0;
}

static bool has_item(const struct pebs_record *record, enum block_type block, unsigned item)
{
	return record->present[block] >> item & 1;
}

static uint64_t item_or(const struct pebs_record *record, enum block_type block, unsigned item,
			uint64_t otherwise)
{
	return has_item(record, block, item) ? record->items[block][item] : otherwise;
}

/* Gives the sample to the event of the record's next counter. True if there are more. */
static bool take_counter(struct synth *synth, struct pebs_record *record)
{
	const struct stream_part *chunk = &synth->merged.decoded->chunk->part;
	struct perf_sample *sample = &synth->item.sample;
	uint64_t counters = item_or(record, BLOCK_BASIC, ITEM_COUNTERS, 0);
	if (!counters)
		return false;

	uint64_t id = table_number(&synth->pebs_events, ring_of(synth, chunk->cpu, chunk->tid),
				   __builtin_ctzll(counters));
	const struct perf_event *event =
		id ? perf_file_event_by_id(synth->recording->file, id) : NULL;
	if (!event)
		return false;
	sample->event = &synth->events->list[event->index];
	sample->id = sample->stream_id = id;
	return (record->items[BLOCK_BASIC][ITEM_COUNTERS] = counters & (counters - 1));
}

static void fill_registers(struct synth *synth, const struct pebs_record *record)
{
	/* By perf's number: the item, in the processor's order. The segments have none. */
	enum { NONE = ITEMS_PER_BLOCK - 1, FIRST_XMM = 32 };
	static const uint8_t items[] = { 2,    5,    3,	   4,	 8,  9,	 7,  6,	 1,  0,	 NONE, NONE,
					 NONE, NONE, NONE, NONE, 10, 11, 12, 13, 14, 15, 16,   17 };
	struct perf_sample *sample = &synth->item.sample;
	struct perf_registers *registers = &sample->interrupt_registers;
	if (!record->present[BLOCK_REGISTERS] && !record->present[BLOCK_XMM])
		return;

	*registers = (struct perf_registers){ .abi = record->has_short_registers ? 1 : 2,
					      .mask = sample->event->attr.sample_regs_intr,
					      .values = synth->registers };
	uint64_t *value = synth->registers;
	for (uint64_t mask = registers->mask; mask; mask &= mask - 1) {
		unsigned number = __builtin_ctzll(mask);
		*value++ = number >= FIRST_XMM
				   ? item_or(record, BLOCK_XMM, number - FIRST_XMM, 0)
				   : item_or(record, BLOCK_REGISTERS,
					     number < COUNT_OF(items) ? items[number] : NONE, 0);
	}
}

static void fill_branches(struct synth *synth, const struct pebs_record *record)
{
	enum { INFO_ABORT = 61, INFO_IN_TX, INFO_MISPREDICTED, WHOLE = 7 };
	size_t count = 0;

	for (unsigned block = BLOCK_FIRST_LBR; block <= BLOCK_LAST_LBR; block++) {
		for (unsigned at = 0; at + ITEMS_PER_BRANCH <= ITEMS_PER_BLOCK;
		     at += ITEMS_PER_BRANCH) {
			const uint64_t *items = &record->items[block][at];
			if ((record->present[block] >> at & WHOLE) != WHOLE)
				continue;
			synth->branches[count++] = (struct perf_branch){
				.from = items[0],
				.to = items[1],
				.mispredicted = items[2] >> INFO_MISPREDICTED,
				.predicted = !(items[2] >> INFO_MISPREDICTED),
				.in_transaction = items[2] >> INFO_IN_TX & 1,
				.aborted = items[2] >> INFO_ABORT & 1,
				.cycles = (uint16_t)items[2],
			};
		}
	}
	if (count) {
		synth->item.sample.branches = synth->branches;
		synth->item.sample.branch_count = count;
	}
}

static void fill_memory(struct perf_sample *sample, const struct pebs_record *record)
{
	enum { ABORTED_RTM = 2, EXPLICIT_ABORT = 1 };
	uint64_t latency = item_or(record, BLOCK_MEMORY, ITEM_LATENCY, 0);
	uint64_t tsx = item_or(record, BLOCK_MEMORY, ITEM_TSX, 0);
	uint64_t rax = item_or(record, BLOCK_REGISTERS, ITEM_RAX, 0);

	sample->addr = item_or(record, BLOCK_MEMORY, ITEM_ADDRESS, 0);
	sample->data_src = UNKNOWN_DATA_SOURCE;
	/* Newer processors put the cache's latency above the instruction's. */
	sample->weight = latency >> 32 ? (uint16_t)(latency >> 32) : latency;
	sample->weight2 = latency >> 32 ? latency : 0;
	if (!sample->weight)
		sample->weight = (uint32_t)tsx;

	sample->transaction = (uint8_t)(tsx >> 32);
	if ((sample->transaction & ABORTED_RTM) && (rax & EXPLICIT_ABORT))
		sample->transaction |= (uint64_t)(uint8_t)(rax >> 24) << 32;
}

bool pebs_fill_sample(struct synth *synth)
{
	struct pebs_record *record = synth->queue->held.pebs;
	struct perf_sample *sample = &synth->item.sample;
	if (!record)
		return false;

	bool has_more = take_counter(synth, record);
	const struct perf_attr *attr = &sample->event->attr;
	sample->period = attr->freq ? 0 : attr->sample_period;
	sample->ip = item_or(record, BLOCK_BASIC, ITEM_IP,
			     item_or(record, BLOCK_REGISTERS, ITEM_RIP, sample->ip));
	if (has_item(record, BLOCK_BASIC, ITEM_TSC))
		sample->time =
			trace_time(&synth->recording->trace, record->items[BLOCK_BASIC][ITEM_TSC]);
	fill_memory(sample, record);
	if (attr->sample_type & SAMPLE_REGS_INTR)
		fill_registers(synth, record);
	if (attr->sample_type & SAMPLE_BRANCH_STACK)
		fill_branches(synth, record);
	if (!has_more)
		pebs_forget(synth->queue);
	return has_more;
}
