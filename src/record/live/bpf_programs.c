#include "record/live/bpf_programs.h"

#include "record/live/kcore.h"

typedef VEC(struct bpf_place) bpf_places;

static struct bpf_place place_of(const struct perf_record *record)
{
	struct perf_ksymbol symbol = perf_record_ksymbol(record);
	return (struct bpf_place){ .start = symbol.address,
				   .end = symbol.address + symbol.length,
				   .time = origin_of_record(record).id.time,
				   .goes = symbol.flags & KSYMBOL_GOES,
				   .is_trampoline = names_bpf_trampoline(symbol.name) };
}

static bool add_places(struct span records, const struct perf_event *event, bpf_places *out)
{
	while (records.left >= RECORD_HEADER_SIZE) {
		struct perf_record record = { .bytes = records.at, .event = event };
		struct span header = records;
		record.type = span_u32(&header);
		record.misc = span_u16(&header);
		record.size = span_u16(&header);
		if (record.size < RECORD_HEADER_SIZE || !span_bytes(&records, record.size))
			break;
		if (is_about_bpf_code(&record) && !vec_push(out, place_of(&record)))
			return false;
	}
	return true;
}

/* The record of another program may be on any CPU's ring, read or not. */
static bool list_others(const struct bpf_programs *programs, const struct evlist *evlist,
			const struct perf_event *event, struct span following, bpf_places *out)
{
	for (size_t i = 0; i < min_u64(programs->count, REMEMBERED_PROGRAMS); i++)
		if (!vec_push(out, programs->latest[i]))
			return false;
	AUTO_TEXT struct text unread = { 0 };
	vec_for_each(outlet, &evlist->outlets) {
		if (outlet->ring.page)
			ring_peek_records(&outlet->ring, &unread);
		if (unread.failed ||
		    !add_places(span_of(unread.bytes, unread.size, false), event, out))
			return false;
	}
	return add_places(following, event, out);
}

static bool has_gone(const bpf_places *others, const struct bpf_place *place)
{
	vec_for_each(other, others)
		if (other->goes && other->start == place->start && other->time >= place->time)
			return true;
	return false;
}

/* A trampoline is said to fill a page, even if other code is packed into that. So what starts
 * inside one has taken its place only if the older of the two has gone. */
static bool was_replaced(const bpf_places *others, const struct bpf_place *place)
{
	vec_for_each(other, others) {
		if (other->goes || other->time < place->time || other->start >= place->end ||
		    place->start >= other->end)
			continue;
		const struct bpf_place *lower = other->start < place->start ? other : place;
		if (!lower->is_trampoline || other->start == place->start ||
		    has_gone(others, place))
			return true;
	}
	return false;
}

static uint64_t own_end(const bpf_places *others, const struct bpf_place *place)
{
	uint64_t end = place->end;
	vec_for_each(other, others)
		if (place->is_trampoline && !other->goes && other->start > place->start &&
		    other->start < end && (other->time >= place->time || !has_gone(others, other)))
			end = other->start;
	return end;
}

/* The kernel fills a program that it frees with one byte, or unmaps it, which reads as zeros. */
static bool was_freed(const struct text *code)
{
	return code->size < sizeof(uint32_t) ||
	       !memcmp(code->bytes, code->bytes + 1, sizeof(uint32_t) - 1);
}

int bpf_programs_keep(struct bpf_programs *programs, const struct evlist *evlist,
		      const struct perf_record *record, struct span following,
		      struct perf_writer *writer, struct hind_error *err)
{
	struct perf_ksymbol symbol = perf_record_ksymbol(record);
	struct bpf_place place = place_of(record);
	AUTO_TEXT struct text code = { 0 };
	if (!place.goes)
		TRY(kcore_read(evlist->plan->host, symbol.address, symbol.length, &code, err));
	bpf_places others = { 0 };
	bool is_whole = !was_freed(&code) &&
			list_others(programs, evlist, record->event, following, &others) &&
			!was_replaced(&others, &place);
	symbol.length = own_end(&others, &place) - place.start;
	vec_free(&others);
	programs->latest[programs->count++ % REMEMBERED_PROGRAMS] = place;
	if (!is_whole)
		return 0;
	struct perf_origin origin = origin_of_record(record);
	write_code_name(writer, &origin, &symbol);
	perf_write_kernel_code(writer, &origin, symbol.address, (const uint8_t *)code.bytes,
			       symbol.length);
	return 1;
}
