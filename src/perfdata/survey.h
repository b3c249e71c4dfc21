/* Lets the scan of a file step over its samples, which other threads check ahead of it. Each of
 * those guesses where a record starts, and counts only if the scan gets to that very place. For
 * this folder only. */
#ifndef PERFDATA_SURVEY_H
#define PERFDATA_SURVEY_H

#include "perfdata/reader.h"

/* Stretches end soon after this size, so that they can be shared out. */
enum { USUAL_STRETCH_SIZE = 32 << 10 };

/* Sound records in a row: FINISHED_ROUND, and samples that are no tracepoint's, have no AUX data,
 * and tell of no thread but those of the samples just before them. */
struct surveyed {
	uint64_t offset, size;
	uint64_t samples, rounds;
	uint64_t first_time, last_time;	 /* of the samples, as time_for_order() has them */
	bool goes_back;			 /* in time */
	const struct sample_head *heads; /* of those that have one */
	size_t head_count;
};

struct survey;

int record_survey_create(const struct perf_file *file, unsigned workers, struct hind_error *err,
			 struct survey **out);
/* Accepts NULL. */
void record_survey_destroy(struct survey *survey);

/* What follows the record that @reader has just given, or NULL. Call it after each record, and
 * again after stepping over a result. */
const struct surveyed *survey_next(struct survey *survey, const struct perf_reader *reader);

/* Whether the head of this record is worth keeping. Then it is in *@out. */
static inline bool has_head(const struct perf_record *record, struct sample_head *out)
{
	enum { LARGE = 1024 };
	if (LIKELY(record->size < LARGE) || record->type != RECORD_SAMPLE || record->compressed ||
	    !(record->event->attr.sample_type & SAMPLE_STACK_USER))
		return false;
	out->offset = record->offset;
	memcpy(out->words, record->bytes, sizeof(out->words));
	return true;
}

/* 0 for a record that has no time. */
static inline uint64_t time_for_order(const struct perf_record *record)
{
	return record->id.time == UINT64_MAX ? 0 : record->id.time;
}

#endif
