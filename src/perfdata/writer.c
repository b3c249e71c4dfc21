/* The container: headers, buffering, and what is left after a failure. */
#include "perfdata/writer_state.h"

#include <sys/stat.h>

enum {
	FLUSH_SIZE = 64 << 10,
	OLD_ATTR_SIZE = 128,  /* the most that perf 6.1 accepts */
	DISK_BLOCK = 4 << 10, /* a file system hands out no less */
};

static bool write_at(struct perf_writer *writer, uint64_t offset, const void *bytes, size_t size)
{
	struct output *output = writer->output;
	struct hind_error *err = writer->status ? NULL : &writer->error;
	int status = writer->form == PERF_FORM_FILE && lseek(output->fd, offset, SEEK_SET) < 0
			     ? fail_errno(err, "cannot seek in %s", output->name)
			     : output_write(output, bytes, size, err);
	if (!writer->status)
		writer->status = status;
	return !status;
}

static bool write_file_header(struct perf_writer *writer, uint64_t data_end, bool with_features)
{
	uint64_t header[PERF_FILE_HEADER_SIZE / 8] = {
		PERF_FILE_MAGIC,
		PERF_FILE_HEADER_SIZE,
		writer->attr_size + PERF_SECTION_SIZE,
		writer->attrs_offset,
		writer->data_offset - writer->attrs_offset,
		writer->data_offset,
		data_end - writer->data_offset,
	};
	size_t bits_size = sizeof(writer->feature_bits);
	if (with_features)
		memcpy((char *)header + sizeof(header) - bits_size, writer->feature_bits,
		       bits_size);
	return write_at(writer, 0, header, sizeof(header));
}

static void note_boundary(struct perf_writer *writer, bool auxtrace)
{
	writer_compress_records(writer);
	struct record_boundary boundary = { .offset = writer->written + writer->buffer.size,
					    .auxtrace = auxtrace };
	if (writer->form == PERF_FORM_FILE && !vec_push(&writer->boundaries, boundary))
		writer->buffer.failed = true;
}

static void append_to_file(struct perf_writer *writer, const void *bytes, size_t size)
{
	if (!writer->status && write_at(writer, writer->written, bytes, size))
		writer->written += size;
}

static void write_buffer(struct perf_writer *writer)
{
	if (writer->buffer.failed)
		writer_fail(writer, HIND_ERR_MEMORY, "out of memory");
	append_to_file(writer, writer->buffer.bytes, writer->buffer.size);
	writer->buffer.size = writer->settled = 0;
}

/* The header is kept up to date, because perf reads nothing of a file whose data size is 0. */
static void flush(struct perf_writer *writer)
{
	if (!writer->status)
		note_boundary(writer, false);
	write_buffer(writer);
	if (!writer->status && writer->form == PERF_FORM_FILE)
		write_file_header(writer, writer->written, false);
}

static void flush_if_full(struct perf_writer *writer)
{
	if (writer->buffer.size >= FLUSH_SIZE || writer->buffer.failed)
		flush(writer);
}

struct text *writer_begin_record(struct perf_writer *writer, uint32_t type, uint16_t misc)
{
	writer->record_start = writer->buffer.size;
	put_record_header(&writer->buffer, type, misc, 0);
	return &writer->buffer;
}

static void set_record_size(struct perf_writer *writer)
{
	size_t size = writer->buffer.size - writer->record_start;
	uint16_t field = size;
	if (size > RECORD_MAX_SIZE)
		writer_fail(writer, HIND_ERR_FORMAT,
			    "cannot write %s: %zu bytes do not fit in a record",
			    writer->output->name, size);
	else if (!writer->buffer.failed)
		memcpy(writer->buffer.bytes + writer->record_start + 6, &field, sizeof(field));
}

void writer_end_record(struct perf_writer *writer)
{
	set_record_size(writer);
	flush_if_full(writer);
}

void perf_write_records(struct perf_writer *writer, const void *records, size_t size)
{
	text_bytes(&writer->buffer, records, size);
	flush_if_full(writer);
}

void perf_write_sample(struct perf_writer *writer, const struct perf_sample *sample)
{
	char *end = text_reserve(&writer->buffer, RECORD_MAX_SIZE);
	size_t size = end ? perf_sample_encode(sample, end, RECORD_MAX_SIZE) : 0;
	if (end && !size)
		writer_fail(writer, HIND_ERR_FORMAT,
			    "cannot write %s: a sample does not fit in a record",
			    writer->output->name);
	writer->buffer.size += size;
	flush_if_full(writer);
}

void perf_write_auxtrace(struct perf_writer *writer, const struct perf_auxtrace *trace,
			 const void *bytes)
{
	if (writer->status)
		return;
	uint64_t padded_size = align_up(trace->size, 8);
	note_boundary(writer, true);
	struct text *body = writer_begin_record(writer, RECORD_AUXTRACE, 0);
	put_u64(body, padded_size);
	put_u64(body, trace->offset);
	put_u64(body, trace->reference);
	put_u32(body, trace->idx);
	put_u32(body, trace->tid);
	put_u32(body, trace->cpu);
	put_u32(body, 0);
	set_record_size(writer);

	if (trace->size < FLUSH_SIZE) {
		writer_put_payload(writer, bytes, trace->size, padded_size);
		flush_if_full(writer);
		return;
	}
	write_buffer(writer);
	append_to_file(writer, bytes, trace->size);
	writer_put_payload(writer, NULL, 0, padded_size - trace->size);
	flush(writer);
}

static uint32_t attr_size_for(const struct perf_event *events, size_t count)
{
	size_t size = OLD_ATTR_SIZE;
	for (size_t i = 0; i < count; i++) {
		if (events[i].attr.config4)
			return sizeof(struct perf_attr);
		if (events[i].attr.config3)
			size = offsetof(struct perf_attr, config4);
	}
	return size;
}

void writer_put_attr(const struct perf_writer *writer, struct text *bytes,
		     const struct perf_attr *attr)
{
	struct perf_attr sized = *attr;
	sized.size = writer->attr_size;
	text_bytes(bytes, &sized, sized.size);
}

static void start_file(struct perf_writer *writer, const struct perf_event *events, size_t count)
{
	struct text *bytes = &writer->buffer;
	text_repeat(bytes, 0, PERF_FILE_HEADER_SIZE);
	for (size_t i = 0; i < count; i++)
		text_bytes(bytes, events[i].ids, events[i].id_count * sizeof(uint64_t));

	writer->attrs_offset = bytes->size;
	uint64_t ids_offset = PERF_FILE_HEADER_SIZE;
	for (size_t i = 0; i < count; i++) {
		uint64_t ids_size = events[i].id_count * sizeof(uint64_t);
		writer_put_attr(writer, bytes, &events[i].attr);
		put_u64(bytes, ids_offset);
		put_u64(bytes, ids_size);
		ids_offset += ids_size;
	}
	writer->data_offset = bytes->size;
}

static void start_pipe(struct perf_writer *writer, const struct perf_event *events, size_t count)
{
	put_u64(&writer->buffer, PERF_FILE_MAGIC);
	put_u64(&writer->buffer, PERF_PIPE_HEADER_SIZE);
	for (size_t i = 0; i < count; i++) {
		struct text *body = writer_begin_record(writer, RECORD_ATTR, 0);
		writer_put_attr(writer, body, &events[i].attr);
		text_bytes(body, events[i].ids, events[i].id_count * sizeof(uint64_t));
		writer_end_record(writer);
	}
}

int perf_writer_open(struct output *output, enum perf_form form, const struct perf_event *events,
		     size_t count, struct hind_error *err, struct perf_writer **out)
{
	AUTO_PERF_WRITER struct perf_writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return fail_memory(err);
	writer->output = output;
	writer->form = form;
	writer->attr_size = attr_size_for(events, count);
	for (size_t i = 0; i < count; i++)
		writer->has_aux_samples |= events[i].attr.sample_type & SAMPLE_AUX;
	if (form == PERF_FORM_FILE)
		start_file(writer, events, count);
	else
		start_pipe(writer, events, count);
	writer_describe_events(writer, events, count);
	TRY(perf_writer_flush(writer, err));
	*out = writer;
	writer = NULL;
	return 0;
}

void perf_writer_close(struct perf_writer *writer)
{
	if (!writer)
		return;
	for (size_t i = 0; i < FEATURE_BITS; i++)
		text_free(&writer->features[i]);
	writer_end_compression(writer);
	vec_free(&writer->boundaries);
	text_free(&writer->buffer);
	free(writer);
}

int perf_writer_check(const struct perf_writer *writer, struct hind_error *err)
{
	if (writer->status && err)
		*err = writer->error;
	return writer->status;
}

uint64_t perf_writer_size(const struct perf_writer *writer)
{
	return writer->written + writer->buffer.size;
}

int perf_writer_flush(struct perf_writer *writer, struct hind_error *err)
{
	flush(writer);
	return perf_writer_check(writer, err);
}

static bool write_features(struct perf_writer *writer, uint64_t data_end)
{
	AUTO_TEXT struct text features = { 0 };
	writer_lay_out_features(writer, data_end, &features);
	if (features.failed) {
		writer_fail(writer, HIND_ERR_MEMORY, "out of memory");
		return false;
	}
	return write_at(writer, data_end, features.bytes, features.size) &&
	       write_file_header(writer, data_end, true);
}

/* Forgets the records that end after @limit, but keeps what it can of a last AUXTRACE. Returns
 * where the data now ends. */
static uint64_t cut_data(struct perf_writer *writer, uint64_t limit)
{
	while (writer->boundaries.count > 1 && vec_last(&writer->boundaries)->offset > limit)
		writer->boundaries.count--;
	struct record_boundary *last = vec_last(&writer->boundaries);
	uint64_t payload = last->offset + AUXTRACE_RECORD_SIZE, size;
	uint64_t size_field = last->offset + RECORD_HEADER_SIZE;
	if (last->auxtrace && payload + sizeof(size) <= limit &&
	    pread(writer->output->fd, &size, sizeof(size), size_field) == sizeof(size)) {
		size = min_u64(size, (limit - payload) & ~(uint64_t)7);
		if (write_at(writer, size_field, &size, sizeof(size)))
			return payload + size;
	}
	last->auxtrace = false;
	return last->offset;
}

/* Without its features a recording has no build ids or event names, so they are worth more than
 * the last of the data. */
static void salvage(struct perf_writer *writer)
{
	struct stat status;
	if (fstat(writer->output->fd, &status) || !S_ISREG(status.st_mode))
		return;
	AUTO_TEXT struct text features = { 0 };
	writer_lay_out_features(writer, 0, &features);
	uint64_t needed = features.size + DISK_BLOCK, size = status.st_size;
	uint64_t data_end = cut_data(writer, size > needed ? size - needed : 0);
	if (write_file_header(writer, data_end, false) && write_features(writer, data_end))
		data_end += features.size;
	/* Last, so that nobody else takes the room. What a failure leaves behind is never read. */
	(void)!ftruncate(writer->output->fd, min_u64(data_end, size));
}

int perf_writer_finish(struct perf_writer *writer, struct hind_error *err)
{
	flush(writer);
	if (writer->form == PERF_FORM_FILE && writer->level)
		writer_describe_compression(writer);
	if (writer->form == PERF_FORM_FILE &&
	    (writer->status || !write_features(writer, writer->written)))
		salvage(writer);
	return perf_writer_check(writer, err);
}
