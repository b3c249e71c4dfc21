#include "perfdata/survey.h"

#include "base/thread_pool.h"

enum {
	SECTION_SIZE = 1 << 20,
	MOST_WORKERS = 8, /* the work is too short to repay starting more */
	SECTIONS_PER_WORKER = 3,
	MOST_SECTIONS = MOST_WORKERS * SECTIONS_PER_WORKER,
	WORTH_SURVEYING = 256 << 10, /* bytes of samples, with no trace between them */
	GUESS_SIZE = 32 << 10,
};

/* The records that start from `begin` up to `end`. */
struct survey_section {
	struct task task;
	struct survey *survey;
	uint32_t part;
	uint64_t begin, end;
	bool needs_threads;

	uint64_t guess; /* the offset of its first sample, or 0 */
	VEC(struct surveyed) found;
	sample_heads heads;

	bool has_arrived, is_confirmed;
	size_t given, given_heads;
	uint64_t given_size;
};

struct survey {
	const struct perf_file *file;
	struct thread_pool *pool;
	struct perf_reader readers[MOST_WORKERS]; /* by worker */

	struct survey_section sections[MOST_SECTIONS]; /* a ring */
	size_t room, first, count;
	uint64_t next_begin;
	uint64_t sample_bytes; /* that the scan has lately read for itself */
};

static bool is_ordinary_sample(const struct perf_reader *reader)
{
	const struct perf_record *record = &reader->record;
	return record->type == RECORD_SAMPLE && !record->compressed && !reader->sample.aux_size &&
	       record->event->attr.type != EVENT_TRACEPOINT;
}

/* The first place that looks like a sample's header, and is followed by more such or by the end. */
static uint64_t guess_start(const struct perf_part *part, uint64_t begin)
{
	enum { HEADERS = 3 };
	uint8_t bytes[GUESS_SIZE];
	size_t size = min_u64(sizeof(bytes), part->end - begin);

	if (read_exactly(part->fd, part->name, begin, bytes, size, NULL) < 0)
		return 0;
	for (size_t start = 0; start + RECORD_HEADER_SIZE <= size; start += sizeof(uint64_t)) {
		size_t at = start, seen = 0;
		for (; seen < HEADERS && at + RECORD_HEADER_SIZE <= size; seen++) {
			size_t record_size = load_u16(bytes + at + 6);
			if (load_u32(bytes + at) != RECORD_SAMPLE || !record_size ||
			    record_size % sizeof(uint64_t))
				break;
			at += record_size;
		}
		if (seen == HEADERS || at + RECORD_HEADER_SIZE > size)
			return begin + start;
	}
	return 0;
}

static bool has_room_for(const struct surveyed *surveyed, const struct perf_record *record)
{
	return surveyed->offset + surveyed->size == record->offset &&
	       surveyed->size < USUAL_STRETCH_SIZE;
}

static bool add_record(struct survey_section *section, const struct perf_record *record)
{
	struct sample_head head;
	bool is_large = has_head(record, &head);
	if (is_large && !vec_push(&section->heads, head))
		return false;

	bool continues = section->found.count && has_room_for(vec_last(&section->found), record);
	if (!continues && !vec_push(&section->found, (struct surveyed){ .offset = record->offset }))
		return false;

	struct surveyed *last = vec_last(&section->found);
	last->head_count += is_large;
	last->size += record->size;
	if (record->type == RECORD_FINISHED_ROUND) {
		last->rounds++;
		return true;
	}
	uint64_t time = time_for_order(record);
	if (!last->samples++)
		last->first_time = time;
	last->goes_back |= time < last->last_time;
	last->last_time = time;
	return true;
}

/* Stops at anything amiss, which the scan then meets for itself. */
static void read_section(struct survey_section *section, struct perf_reader *reader)
{
	AUTO(table_free) struct table threads = { 0 };
	const struct perf_record *record = &reader->record;

	while (perf_reader_position(reader) < section->end &&
	       perf_reader_next_uncompressed(reader, NULL) > 0 && !reader->damage->status) {
		size_t known = threads.count;
		if (is_ordinary_sample(reader)) {
			if (section->needs_threads &&
			    !table_intern(&threads, record->id.tid, record->id.pid))
				return;
		} else if (record->type != RECORD_FINISHED_ROUND) {
			table_free(&threads);
			continue;
		}
		if (threads.count == known && !add_record(section, record))
			return;
	}
}

static void run_section(struct task *task, unsigned worker)
{
	struct survey_section *section = (struct survey_section *)task;
	struct perf_reader *reader = &section->survey->readers[worker];
	struct hind_error damage = { 0 };

	section->guess = guess_start(&reader->file->parts.items[section->part], section->begin);
	if (!section->guess)
		return;
	perf_reader_move(reader, section->part, section->guess);
	reader->wanted_end = section->end;
	reader->damage = &damage;
	read_section(section, reader);
	reader->damage = NULL;
}

int record_survey_create(const struct perf_file *file, unsigned workers, struct hind_error *err,
			 struct survey **out)
{
	struct survey *survey = *out = calloc(1, sizeof(*survey));
	if (!survey)
		return fail_memory(err);
	workers = min_u64(workers, MOST_WORKERS);
	survey->file = file;
	survey->room = (size_t)workers * SECTIONS_PER_WORKER;
	for (unsigned i = 0; i < workers; i++)
		survey->readers[i].file = file;
	return pool_create(workers, err, &survey->pool);
}

void record_survey_destroy(struct survey *survey)
{
	if (!survey)
		return;
	pool_destroy(survey->pool);
	for (size_t i = 0; i < MOST_WORKERS; i++)
		perf_reader_deinit(&survey->readers[i]);
	for (size_t i = 0; i < MOST_SECTIONS; i++) {
		vec_free(&survey->sections[i].found);
		vec_free(&survey->sections[i].heads);
	}
	free(survey);
}

static void submit_section(struct survey *survey, uint32_t part)
{
	uint64_t begin = survey->next_begin;
	uint64_t end = min_u64(begin + SECTION_SIZE, survey->file->parts.items[part].end);
	if (begin >= end || survey->count == survey->room)
		return;

	struct survey_section *section =
		&survey->sections[(survey->first + survey->count++) % survey->room];
	*section = (struct survey_section){ .task = { .run = run_section },
					    .survey = survey,
					    .part = part,
					    .begin = begin,
					    .end = end,
					    .needs_threads = !survey->file->needs_sorting,
					    .found = section->found,
					    .heads = section->heads };
	section->found.count = section->heads.count = 0;
	survey->next_begin = end;
	pool_submit(survey->pool, &section->task);
}

/* Each section that was of use earns two more, so little is read in vain where samples end. */
static void leave_section(struct survey *survey, uint32_t part)
{
	struct survey_section *section = &survey->sections[survey->first];
	bool earns_more = section->part == part && section->given_size > SECTION_SIZE / 2;

	pool_withdraw(survey->pool, &section->task);
	survey->first = (survey->first + 1) % survey->room;
	survey->count--;
	for (int i = 0; earns_more && i < 2; i++)
		submit_section(survey, part);
}

static void consider_starting(struct survey *survey, const struct perf_reader *reader)
{
	if (reader->payload_size)
		survey->sample_bytes = 0;
	else if (is_ordinary_sample(reader))
		survey->sample_bytes += reader->record.size;
	if (survey->sample_bytes < WORTH_SURVEYING)
		return;
	survey->sample_bytes = 0;
	survey->next_begin = perf_reader_position(reader);
	for (int i = 0; i < 2; i++)
		submit_section(survey, reader->part);
}

const struct surveyed *survey_next(struct survey *survey, const struct perf_reader *reader)
{
	uint64_t position = perf_reader_position(reader);
	struct survey_section *section = &survey->sections[survey->first];

	for (; survey->count && (section->part != reader->part || position >= section->end);
	     section = &survey->sections[survey->first])
		leave_section(survey, reader->part);
	if (!survey->count)
		consider_starting(survey, reader);
	if (!survey->count || reader->inflating)
		return NULL;

	if (!section->has_arrived)
		pool_wait(survey->pool, &section->task);
	section->has_arrived = true;
	section->is_confirmed |= position == section->guess;
	if (!section->is_confirmed || section->given == section->found.count ||
	    section->found.items[section->given].offset != position)
		return NULL;

	struct surveyed *next = &section->found.items[section->given++];
	next->heads = next->head_count ? section->heads.items + section->given_heads : NULL;
	section->given_heads += next->head_count;
	section->given_size += next->size;
	return next;
}
