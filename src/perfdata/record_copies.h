/* Copies of records, one after another in a text, so that another thread can work on them. Each is
 * a struct perf_record and then its bytes. */
#ifndef PERFDATA_RECORD_COPIES_H
#define PERFDATA_RECORD_COPIES_H

#include "perfdata/record.h"

static inline size_t record_copy_size(const struct perf_record *record)
{
	return sizeof(*record) + align_up(record->size, sizeof(uint64_t));
}

static inline int record_copies_add(struct text *copies, const struct perf_record *record,
				    struct hind_error *err)
{
	char *end = text_reserve(copies, record_copy_size(record));
	if (!end)
		return fail_memory(err);
	memcpy(end, record, sizeof(*record));
	memcpy(end + sizeof(*record), record->bytes, record->size);
	copies->size += record_copy_size(record);
	return 0;
}

/* Gives the one that starts at *@at, and moves that past it. It is valid until @copies grows. */
static inline const struct perf_record *record_copies_take(struct text *copies, size_t *at)
{
	struct perf_record *record = (void *)(copies->bytes + *at);
	record->bytes = (const uint8_t *)(record + 1);
	*at += record_copy_size(record);
	return record;
}

#endif
