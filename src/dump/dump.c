#include "dump/dump.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/input.h"
#include "dump/record.h"
#include "perfdata/aux.h"
#include "perfdata/cursor.h"
#include "pt/packet_text.h"
#include "pt/setup.h"
#include "spe/packet_text.h"

enum { PIECE_SIZE = RAW_PROBE_SIZE };

struct dump {
	struct output *output;
	struct text text;
	struct progress progress;
	uint64_t done, total; /* a record or a byte of trace counts 1 */
	struct hind_error *err;
	bool is_spe;
	perf_changes changes;
	uint32_t midr; /* of the processor, or 0 */

	const struct perf_file *file;
	const struct aux_index *aux;
	size_t next_buffer;
};

static void dump_release(struct dump *dump)
{
	text_free(&dump->text);
}

static int advance(struct dump *dump, uint64_t amount)
{
	dump->done += amount;
	TRY(output_drain(dump->output, &dump->text, dump->err));
	return progress_report(dump->progress, dump->done, dump->total, dump->err);
}

/* Introduces @size bytes of trace. False if we cannot list its packets. */
static bool begin_trace(struct text *text, uint32_t type, uint64_t size)
{
	if (type == AUXTRACE_ARM_SPE) {
		text_printf(text, ". ... ARM SPE data: size %#" PRIx64 " bytes\n", size);
		return true;
	}
	bool supported = type == AUXTRACE_INTEL_PT;
	text_printf(text, ". ... %s data: size %" PRIu64 " bytes%s\n", dump_trace_name(type), size,
		    supported ? "" : ", skipped: its packets are not supported");
	return supported;
}

static size_t list_packets(struct dump *dump, struct pt_listing *listing, const uint8_t *bytes,
			   size_t size, bool ends_stream)
{
	if (!dump->is_spe)
		return pt_list_packets(&dump->text, listing, bytes, size, ends_stream);
	size_t used = spe_list_packets(&dump->text, dump->changes, dump->midr, listing->offset,
				       bytes, size, ends_stream);
	listing->offset += used;
	return used;
}

static int dump_buffer(struct dump *dump, const struct aux_buffer *buffer)
{
	if (!begin_trace(&dump->text, dump->aux->type, buffer->size))
		return advance(dump, buffer->size);

	struct pt_listing listing = { .has_notes = pt_has_notes(perf_file_header(dump->file)) };
	while (listing.offset < buffer->size) {
		uint8_t piece[PIECE_SIZE];
		uint64_t left = buffer->size - listing.offset;
		size_t size = min_u64(left, sizeof(piece));
		TRY(perf_aux_read(dump->file, buffer, listing.offset, piece, size, dump->err));
		TRY(advance(dump, list_packets(dump, &listing, piece, size, size == left)));
	}
	return 0;
}

static bool carries_trace(const struct perf_record *record)
{
	if (record->type != RECORD_SAMPLE)
		return record->type == RECORD_AUXTRACE && perf_record_auxtrace(record).size;
	struct perf_sample sample;
	perf_record_sample(record, &sample);
	return sample.aux_size;
}

/* The index is in the order of the records. The offset alone does not tell which one is a buffer's,
 * since records that were compressed together share one. */
static const struct aux_buffer *take_buffer(struct dump *dump, const struct perf_record *record)
{
	if (dump->next_buffer == dump->aux->buffers.count)
		return NULL;
	const struct aux_buffer *buffer = &dump->aux->buffers.items[dump->next_buffer];
	if (buffer->part != record->part || buffer->record_offset != record->offset ||
	    !carries_trace(record))
		return NULL;
	dump->next_buffer++;
	return buffer;
}

static uint64_t total_work(const struct perf_file *file)
{
	uint64_t total = perf_file_record_total(file);
	vec_for_each(buffer, &perf_file_aux(file)->buffers)
		total += buffer->size;
	return total;
}

int dump_recording(const struct perf_file *file, struct output *output, struct progress progress,
		   struct hind_error *err)
{
	AUTO(dump_release)
	struct dump dump = {
		.output = output,
		.progress = progress,
		.total = total_work(file),
		.err = err,
		.is_spe = perf_file_aux(file)->type == AUXTRACE_ARM_SPE,
		.changes = perf_file_changes(file),
		.file = file,
		.aux = perf_file_aux(file),
	};
	AUTO(spe_setup_free) struct spe_setup spe = { 0 };
	if (dump.is_spe)
		TRY(spe_setup_read(file, err, &spe));
	dump.midr = spe.midr;
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	TRY(perf_cursor_open(file, PERF_FILE_ORDER, err, &cursor));

	vec_for_each(event, &perf_file_header(file)->events)
		dump_event(&dump.text, *event);

	const struct perf_record *record;
	int status;
	while ((status = perf_cursor_next(cursor, err, &record)) > 0) {
		dump_record(&dump.text, record);
		const struct aux_buffer *buffer = take_buffer(&dump, record);
		if (buffer)
			TRY(dump_buffer(&dump, buffer));
		TRY(advance(&dump, 1));
	}
	TRY(output_flush(output, &dump.text, err));
	return status;
}

static int dump_descriptor(struct dump *dump, int fd, const char *name, enum raw_format format)
{
	struct pt_listing listing = { 0 };
	uint8_t piece[PIECE_SIZE];
	size_t kept = 0;

	for (;;) {
		ssize_t got = read(fd, piece + kept, sizeof(piece) - kept);
		if (got < 0 && errno != EINTR)
			return fail_errno(dump->err, "cannot read %s", name);
		kept += got > 0 ? got : 0;
		if (format == RAW_GUESS && got && kept < sizeof(piece))
			continue;
		format = raw_format_of(format, name, piece, kept);
		dump->is_spe = format == RAW_SPE;

		size_t used = list_packets(dump, &listing, piece, kept, !got);
		kept -= used;
		memmove(piece, piece + used, kept);
		TRY(advance(dump, used));
		if (!got)
			return output_flush(dump->output, &dump->text, dump->err);
	}
}

int dump_raw(const char *path, enum raw_format format, perf_changes changes, struct output *output,
	     struct progress progress, struct hind_error *err)
{
	const char *name = input_name(path);
	AUTO_CLOSE int fd = input_descriptor(path);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "cannot open %s", name);

	AUTO(dump_release)
	struct dump dump = {
		.output = output,
		.progress = progress,
		.err = err,
		.changes = changes,
		.total = S_ISREG(status.st_mode) ? status.st_size : 0,
	};
	return dump_descriptor(&dump, fd, name, format);
}
