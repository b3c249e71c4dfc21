/* The events of a recording, and which of them a record belongs to. */
#include "perfdata/internal.h"

enum { MAX_EVENTS = 1 << 18 };

#define SWAP(member) \
	((member) = (__typeof__(member))(__builtin_bswap64(member) >> (64 - 8 * sizeof(member))))

/* A big-endian compiler fills each byte of a bit field from the top. */
static void swap_flags(struct perf_attr *attr)
{
	uint8_t *flags = (uint8_t *)attr + offsetof(struct perf_attr, read_format) + 8;
	for (size_t i = 0; i < sizeof(uint64_t); i++) {
		uint8_t mirrored = 0;
		for (unsigned bit = 0; bit < 8; bit++)
			mirrored |= (flags[i] >> bit & 1) << (7 - bit);
		flags[i] = mirrored;
	}
	attr->precise_ip = attr->precise_ip >> 1 | (attr->precise_ip & 1) << 1;
}

static void swap_attr(struct perf_attr *attr)
{
	SWAP(attr->type);
	SWAP(attr->size);
	SWAP(attr->config);
	SWAP(attr->sample_period);
	SWAP(attr->sample_type);
	SWAP(attr->read_format);
	swap_flags(attr);
	SWAP(attr->wakeup_events);
	SWAP(attr->bp_type);
	SWAP(attr->config1);
	SWAP(attr->config2);
	SWAP(attr->branch_sample_type);
	SWAP(attr->sample_regs_user);
	SWAP(attr->sample_stack_user);
	SWAP(attr->clockid);
	SWAP(attr->sample_regs_intr);
	SWAP(attr->aux_watermark);
	SWAP(attr->sample_max_stack);
	SWAP(attr->aux_sample_size);
	SWAP(attr->aux_action);
	SWAP(attr->sig_data);
	SWAP(attr->config3);
	SWAP(attr->config4);
}

int perf_event_add(struct perf_file *file, struct span attr, struct span ids,
		   struct hind_error *err)
{
	if (file->header.events.count == MAX_EVENTS)
		return fail(err, HIND_ERR_LIMIT,
			    "%s describes more than %d events. Record fewer at a time", file->name,
			    MAX_EVENTS);
	struct perf_event *event = arena_alloc(&file->arena, sizeof(*event));
	uint64_t *own_ids = arena_alloc(&file->arena, ids.left);
	if (!event || !own_ids || !vec_push(&file->header.events, event))
		return fail_memory(err);

	event->index = file->header.events.count - 1;
	memcpy(&event->attr, attr.at, min_u64(attr.left, sizeof(event->attr)));
	if (attr.swapped)
		swap_attr(&event->attr);

	event->ids = own_ids;
	event->id_count = ids.left / sizeof(uint64_t);
	for (size_t i = 0; i < event->id_count; i++) {
		own_ids[i] = span_u64(&ids);
		struct table_entry *entry = table_insert(&file->events_by_id, own_ids[i], 0);
		if (!entry)
			return fail_memory(err);
		entry->pointer = event;
	}
	return 0;
}

const struct perf_event *perf_file_event_by_id(const struct perf_file *file, uint64_t id)
{
	return table_pointer(&file->events_by_id, id, 0);
}

/* Where the id is, in bytes from the start of the record's body. Past its end if there is none. */
static uint64_t id_position(const struct perf_attr *attr, const struct perf_record *record)
{
	uint64_t fields = attr->sample_type, body_size = record->size - RECORD_HEADER_SIZE;
	bool is_sample = record->type == RECORD_SAMPLE;
	if (!(fields & (SAMPLE_IDENTIFIER | SAMPLE_ID)) || (!is_sample && !attr->sample_id_all))
		return UINT64_MAX;
	if (fields & SAMPLE_IDENTIFIER)
		return is_sample ? 0 : body_size - sizeof(uint64_t);

	uint64_t before = !!(fields & SAMPLE_IP) + !!(fields & SAMPLE_TID) +
			  !!(fields & SAMPLE_TIME) + !!(fields & SAMPLE_ADDR);
	uint64_t from_id = fields & (SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU);
	return is_sample ? sizeof(uint64_t) * before
			 : body_size - sizeof(uint64_t) * __builtin_popcountll(from_id);
}

const struct perf_event *perf_event_of_record(const struct perf_file *file,
					      const struct perf_record *record)
{
	const struct perf_event *first = file->header.events.items[0];
	if (file->header.events.count == 1)
		return first;

	/* All events agree on where the id is. The records that perf makes up have 0 there. */
	struct span in = perf_record_body(record);
	span_bytes(&in, id_position(&first->attr, record));
	uint64_t id = span_u64(&in);
	const struct perf_event *event = id ? perf_file_event_by_id(file, id) : first;
	return event || record->type == RECORD_SAMPLE ? event : first;
}
