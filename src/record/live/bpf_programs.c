#include "record/live/bpf_programs.h"

#include "record/live/kcore.h"

static struct bpf_place place_of(const struct perf_record *record)
{
	struct perf_ksymbol symbol = perf_record_ksymbol(record);
	return (struct bpf_place){ .start = symbol.address,
				   .end = symbol.address + symbol.length,
				   .time = origin_of_record(record).id.time };
}

static bool replaces(struct bpf_place other, struct bpf_place place)
{
	return other.time >= place.time && other.start < place.end && place.start < other.end;
}

static bool has_replacement(struct span records, const struct perf_record *announced)
{
	while (records.left >= RECORD_HEADER_SIZE) {
		struct perf_record record = { .bytes = records.at, .event = announced->event };
		struct span header = records;
		record.type = span_u32(&header);
		record.misc = span_u16(&header);
		record.size = span_u16(&header);
		if (record.size < RECORD_HEADER_SIZE || !span_bytes(&records, record.size))
			break;
		if (announces_bpf_code(&record) && replaces(place_of(&record), place_of(announced)))
			return true;
	}
	return false;
}

/* The record of another program at the same place may be on any CPU's ring, read or not. */
static bool was_replaced(const struct bpf_programs *programs, const struct evlist *evlist,
			 const struct perf_record *record, struct span following)
{
	for (size_t i = 0; i < min_u64(programs->count, REMEMBERED_PROGRAMS); i++)
		if (replaces(programs->latest[i], place_of(record)))
			return true;
	AUTO_TEXT struct text unread = { 0 };
	vec_for_each(outlet, &evlist->outlets) {
		if (outlet->ring.page)
			ring_peek_records(&outlet->ring, &unread);
		if (unread.failed ||
		    has_replacement(span_of(unread.bytes, unread.size, false), record))
			return true;
	}
	return has_replacement(following, record);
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
	AUTO_TEXT struct text code = { 0 };
	TRY(kcore_read(evlist->plan->host, symbol.address, symbol.length, &code, err));
	bool is_gone = was_freed(&code) || was_replaced(programs, evlist, record, following);
	programs->latest[programs->count++ % REMEMBERED_PROGRAMS] = place_of(record);
	if (is_gone)
		return 0;
	struct perf_origin origin = origin_of_record(record);
	write_code_name(writer, &origin, &symbol);
	perf_write_kernel_code(writer, &origin, symbol.address, (const uint8_t *)code.bytes,
			       code.size);
	return 1;
}
