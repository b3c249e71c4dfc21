/* Samples that are stored in a row and in order, so that any thread can read them by itself. */
#ifndef PERFDATA_STRETCH_H
#define PERFDATA_STRETCH_H

#include "perfdata/file.h"
#include "perfdata/record.h"

/* There may be FINISHED_ROUND records among them. */
struct perf_stretch {
	uint64_t offset, size;
	uint64_t sequence, records; /* the first one's, and how many there are */
	uint32_t part;
};

/* True if a cursor has cut @record short, and then gives the place of all of it. */
static inline bool stretch_of_cut_sample(const struct perf_record *record, struct perf_stretch *out)
{
	if (record->type != RECORD_SAMPLE)
		return false;
	*out = (struct perf_stretch){ .offset = record->offset,
				      .size = load_u16(record->bytes + 6),
				      .sequence = record->sequence,
				      .records = 1,
				      .part = record->part };
	return out->size > record->size;
}

/* Adds @next to @stretch if it follows directly. */
static inline bool stretch_join(struct perf_stretch *stretch, const struct perf_stretch *next)
{
	if (stretch->sequence + stretch->records != next->sequence ||
	    stretch->offset + stretch->size != next->offset || stretch->part != next->part)
		return false;
	stretch->size += next->size;
	stretch->records += next->records;
	return true;
}

/* For one thread at a time. */
struct stretch_reader;

int stretch_reader_create(const struct perf_file *file, struct hind_error *err,
			  struct stretch_reader **out);
/* Accepts NULL. */
void stretch_reader_destroy(struct stretch_reader *reader);

/* Takes the first record off @stretch, which has one. It is valid until the next call. */
int stretch_take_record(struct stretch_reader *reader, struct perf_stretch *stretch,
			struct hind_error *err, const struct perf_record **out);

#endif
