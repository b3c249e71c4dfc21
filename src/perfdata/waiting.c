#include "perfdata/waiting.h"

enum { COPIES_BUDGET = 32 << 20 }; /* for one round */

/* A ticket is the address of a copy, which is even, or else an offset, a part and a 1. */
enum { PART_BITS = 15, OFFSET_BITS = 63 - PART_BITS };

void waiting_room_free(struct waiting_room *room)
{
	vec_for_each(reader, &room->readers)
		perf_reader_deinit(reader);
	vec_free(&room->readers);
	arena_free(&room->copies[0]);
	arena_free(&room->copies[1]);
}

static bool can_be_read_again(const struct perf_record *record)
{
	return !record->compressed && !(record->part >> PART_BITS) &&
	       !(record->offset >> OFFSET_BITS);
}

bool waiting_room_add(struct waiting_room *room, const struct perf_record *record,
		      struct keyed *ticket)
{
	struct arena *copies = &room->copies[room->round % 2];

	ticket->key = record->id.time;
	if (copies->reserved > COPIES_BUDGET && can_be_read_again(record)) {
		ticket->number = (record->offset << PART_BITS | record->part) << 1 | 1;
		return true;
	}

	bool cut = room->cuts_samples && record->type == RECORD_SAMPLE &&
		   record->event->attr.type != EVENT_TRACEPOINT;
	size_t size = cut ? RECORD_HEADER_SIZE : record->size;
	struct perf_record *copy = ticket->pointer = arena_alloc(copies, sizeof(*copy) + size);
	if (!copy)
		return false;
	*copy = *record;
	copy->bytes = memcpy(copy + 1, record->bytes, size);
	copy->size = size;
	return true;
}

int waiting_room_take(struct waiting_room *room, struct keyed ticket, struct hind_error *err,
		      struct perf_record **out)
{
	if (!(ticket.number & 1)) {
		*out = ticket.pointer;
		return 0;
	}

	uint32_t part = (ticket.number >> 1) % (1 << PART_BITS);
	if (!vec_extend_to(&room->readers, room->file->parts.count))
		return fail_memory(err);
	struct perf_reader *reader = &room->readers.items[part];
	reader->file = room->file;
	reader->part = part;
	*out = &reader->record;
	return perf_reader_again(reader, ticket.number >> (PART_BITS + 1), err);
}

void waiting_room_next_round(struct waiting_room *room)
{
	arena_free(&room->copies[++room->round % 2]);
}
