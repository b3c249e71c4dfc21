/* The pass that opening a recording makes over its records. */
#include "perfdata/survey.h"

enum { EVENT_UPDATE_NAME = 2, WORTH_SKIPPING = 16 << 10, HEADS_BUDGET = 32 << 20 };

struct scan {
	struct perf_file *file;
	struct table places; /* an id's position in header.id_index, plus 1 */
	uint64_t inflated_aux_size;
	uint64_t latest_time;
	size_t head_count;
	struct plain_samples plain;
	struct table threads;  /* of the samples since the last other record */
	struct survey *survey; /* NULL on one thread */
};

static int add_trace_buffer(struct perf_file *file, const struct perf_reader *reader,
			    struct hind_error *err)
{
	const struct perf_record *record = &reader->record;
	struct perf_auxtrace trace = perf_record_auxtrace(record);
	struct aux_buffer buffer = {
		.idx = trace.idx,
		.cpu = trace.cpu,
		.pid = -1,
		.tid = trace.tid,
		.offset = trace.offset,
		.reference = trace.reference,
		.size = reader->payload_size,
		.part = record->part,
		.record_offset = record->offset,
		.fd = file->parts.items[record->part].fd,
		.position = record->offset + record->size,
	};
	return !buffer.size || vec_push(&file->aux.buffers, buffer) ? 0 : fail_memory(err);
}

static int add_sample_buffer(struct scan *scan, const struct perf_reader *reader,
			     struct hind_error *err)
{
	struct perf_file *file = scan->file;
	const struct perf_record *record = &reader->record;
	const struct perf_sample *sample = &reader->sample;
	uint64_t place = table_number(&scan->places, sample->id, 0);
	struct aux_buffer buffer = {
		.idx = place ? file->header.id_index.items[place - 1].idx : -1,
		.cpu = place ? file->header.id_index.items[place - 1].cpu : sample->cpu,
		.pid = sample->pid,
		.tid = sample->tid,
		.time = sample->time,
		.size = sample->aux_size,
		.is_sample = true,
		.part = record->part,
		.record_offset = record->offset,
		.fd = file->parts.items[record->part].fd,
		.position = record->offset + (sample->aux - record->bytes),
	};
	if (record->compressed) {
		TRY(spool_append(&file->inflated_aux_fd, file->name, sample->aux, sample->aux_size,
				 err));
		buffer.fd = file->inflated_aux_fd;
		buffer.position = scan->inflated_aux_size;
		scan->inflated_aux_size += sample->aux_size;
	}
	return vec_push(&file->aux.buffers, buffer) ? 0 : fail_memory(err);
}

static int add_loss(struct aux_index *index, const struct perf_record *record,
		    struct hind_error *err)
{
	struct perf_aux aux = perf_record_aux(record);
	if (!(aux.flags & (AUX_FLAG_TRUNCATED | AUX_FLAG_PARTIAL)))
		return 0;
	struct aux_loss loss = { .cpu = record->id.cpu,
				 .pid = record->id.pid,
				 .tid = record->id.tid,
				 .time = record->id.time,
				 .offset = aux.offset,
				 .size = aux.size,
				 .flags = aux.flags };
	return vec_push(&index->losses, loss) ? 0 : fail_memory(err);
}

static int set_trace_info(struct aux_index *index, const struct perf_record *record,
			  struct hind_error *err)
{
	if (index->type != AUXTRACE_NONE)
		return 0;
	struct perf_auxtrace_info info = perf_record_auxtrace_info(record);
	index->type = info.type;
	index->info_offset = record->offset;
	index->words.count = 0;
	while (info.words.left >= sizeof(uint64_t))
		if (!vec_push(&index->words, span_u64(&info.words)))
			return fail_memory(err);
	return 0;
}

static int add_id_index(struct scan *scan, struct span in, struct hind_error *err)
{
	struct perf_header *header = &scan->file->header;
	for (uint64_t count = span_u64(&in); count && in.left >= ID_INDEX_ENTRY_SIZE; count--) {
		struct perf_id_place place = { .id = span_u64(&in) };
		place.idx = (int32_t)span_u64(&in);
		place.cpu = (int32_t)span_u64(&in);
		place.tid = (int32_t)span_u64(&in);
		struct table_entry *entry = table_insert(&scan->places, place.id, 0);
		if (!entry || !vec_push(&header->id_index, place))
			return fail_memory(err);
		entry->number = header->id_index.count;
	}
	return 0;
}

static int update_event(struct perf_file *file, struct span in, struct hind_error *err)
{
	uint64_t kind = span_u64(&in);
	struct perf_event *event = table_pointer(&file->events_by_id, span_u64(&in), 0);
	if (kind == EVENT_UPDATE_DEATH)
		return perf_file_add_death(file, in, err);
	const char *name = span_string(&in);
	if (kind != EVENT_UPDATE_NAME || !event || !*name)
		return 0;
	event->name = arena_string(&file->arena, name);
	return event->name ? 0 : fail_memory(err);
}

/* EVENT_TYPE gives a config without its type, so it is trusted for tracepoints only. */
static int add_tracepoint_name(struct perf_file *file, struct span in, struct hind_error *err)
{
	uint64_t config = span_u64(&in);
	char *name = arena_copy(&file->arena, in.at, in.left);
	struct table_entry *entry = name ? table_insert(&file->tracepoint_names, config, 0) : NULL;
	if (!entry)
		return fail_memory(err);
	entry->pointer = name;
	return 0;
}

/* A record without a time overtakes those that wait, which matters unless it only frames them. */
static void check_order(struct scan *scan, const struct perf_record *record)
{
	if (record->type == RECORD_FINISHED_ROUND || record->type == RECORD_COMPRESSED ||
	    record->type == RECORD_COMPRESSED2)
		return;
	uint64_t time = time_for_order(record);
	scan->file->needs_sorting |= record->part || time < scan->latest_time;
	scan->latest_time = time;
}

/* The next ones can start at @offset. */
static int end_plain_samples(struct scan *scan, uint64_t offset, struct hind_error *err)
{
	if (scan->plain.size >= WORTH_SKIPPING &&
	    !vec_push(&scan->file->plain_samples, scan->plain))
		return fail_memory(err);
	scan->plain = (struct plain_samples){ .offset = offset };
	return 0;
}

static int add_plain_samples(struct scan *scan, struct plain_samples more, struct hind_error *err)
{
	struct plain_samples *plain = &scan->plain;

	if (more.offset != plain->offset + plain->size || plain->size >= USUAL_STRETCH_SIZE)
		TRY(end_plain_samples(scan, more.offset, err));
	plain->size += more.size;
	plain->records += more.records;
	return 0;
}

static int find_plain_samples(struct scan *scan, const struct perf_record *record,
			      struct hind_error *err)
{
	bool is_plain = !record->compressed;

	if (record->type == RECORD_SAMPLE && record->event->attr.type != EVENT_TRACEPOINT) {
		size_t known = scan->threads.count;
		if (!table_intern(&scan->threads, record->id.tid, record->id.pid))
			return fail_memory(err);
		is_plain &= scan->threads.count == known;
	} else if (record->type != RECORD_FINISHED_ROUND) {
		table_free(&scan->threads);
		is_plain = false;
	}
	if (!is_plain)
		return end_plain_samples(scan, 0, err);
	return add_plain_samples(scan,
				 (struct plain_samples){ .offset = record->offset,
							 .size = record->size,
							 .records = 1 },
				 err);
}

static int keep_head(struct scan *scan, uint32_t part, const struct sample_head *head,
		     struct hind_error *err)
{
	if (scan->head_count >= HEADS_BUDGET / sizeof(*head))
		return 0;
	scan->head_count++;
	return vec_push(&scan->file->parts.items[part].heads, *head) ? 0 : fail_memory(err);
}

static int scan_record(struct scan *scan, const struct perf_reader *reader, struct hind_error *err)
{
	struct perf_file *file = scan->file;
	const struct perf_record *record = &reader->record;
	if (record->type < RECORD_TYPE_COUNT)
		file->record_counts[record->type]++;
	struct sample_head head;
	if (has_head(record, &head))
		TRY(keep_head(scan, record->part, &head, err));
	check_order(scan, record);
	if (!file->needs_sorting)
		TRY(find_plain_samples(scan, record, err));

	switch (record->type) {
	case RECORD_SAMPLE:
		return reader->sample.aux_size ? add_sample_buffer(scan, reader, err) : 0;
	case RECORD_AUXTRACE:
		return add_trace_buffer(file, reader, err);
	case RECORD_LOST_SAMPLES:
		if (!(record->misc & MISC_LOST_SAMPLES_BPF))
			file->lost_samples += perf_record_lost(record).count;
		return 0;
	case RECORD_AUX:
		file->aux.collisions += !!(perf_record_aux(record).flags & AUX_FLAG_COLLISION);
		return add_loss(&file->aux, record, err);
	case RECORD_AUXTRACE_INFO:
		return set_trace_info(&file->aux, record, err);
	case RECORD_ID_INDEX:
		return add_id_index(scan, perf_record_body(record), err);
	case RECORD_EVENT_UPDATE:
		return update_event(file, perf_record_body(record), err);
	case RECORD_EVENT_TYPE:
		return add_tracepoint_name(file, perf_record_body(record), err);
	case RECORD_BUILD_ID:
		return perf_features_add_build_id(file, record->misc, perf_record_body(record),
						  err);
	case RECORD_TIME_CONV:
		file->header.time_conv = perf_record_time_conv(record);
		return 0;
	default:
		return 0;
	}
}

/* Does what scan_record() would for each of them. */
static int skip_surveyed(struct scan *scan, struct perf_reader *reader, struct hind_error *err)
{
	struct perf_file *file = scan->file;

	for (const struct surveyed *next; (next = survey_next(scan->survey, reader));) {
		perf_reader_skip(reader, next->size);
		file->record_counts[RECORD_SAMPLE] += next->samples;
		file->record_counts[RECORD_FINISHED_ROUND] += next->rounds;
		for (size_t i = 0; i < next->head_count; i++)
			TRY(keep_head(scan, reader->part, &next->heads[i], err));
		if (next->samples) {
			file->needs_sorting |= reader->part || next->goes_back ||
					       next->first_time < scan->latest_time;
			scan->latest_time = next->last_time;
		}
		struct plain_samples plain = { .offset = next->offset,
					       .size = next->size,
					       .records = next->samples + next->rounds };
		if (!file->needs_sorting)
			TRY(add_plain_samples(scan, plain, err));
	}
	return 0;
}

static int scan_part(struct scan *scan, uint32_t part, struct hind_error *err)
{
	AUTO(perf_reader_deinit)
	struct perf_reader reader = { .file = scan->file,
				      .part = part,
				      .damage = &scan->file->damage };
	int status;
	while ((status = perf_reader_next(&reader, err)) > 0) {
		TRY(scan_record(scan, &reader, err));
		if (scan->survey)
			TRY(skip_surveyed(scan, &reader, err));
	}
	return status;
}

int perf_scan(struct perf_file *file, unsigned workers, struct hind_error *err)
{
	struct scan scan = { .file = file };
	int status = workers > 1 ? record_survey_create(file, workers, err, &scan.survey) : 0;
	for (uint32_t part = 0; status == 0 && part < file->parts.count; part++)
		status = scan_part(&scan, part, err);
	if (status == 0)
		status = end_plain_samples(&scan, 0, err);
	record_survey_destroy(scan.survey);
	table_free(&scan.threads);
	table_free(&scan.places);
	return status;
}
