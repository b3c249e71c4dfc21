#include "dump/trace_log.h"

#include <inttypes.h>

#include "decode/merge.h"
#include "dump/record.h"
#include "pt/note.h"
#include "pt/packet_text.h"
#include "pt/setup.h"

enum { KEPT_BEFORE_ERROR = 16 << 10, SLICE_SAMPLES = 4096, LISTING_SIZE = 4096 };

struct trace_log {
	const struct recording *recording;
	const struct source_options *options;
	struct output *output;
	struct feed *feed;
	struct merge *merge;
	struct text text;
	const struct chunk *chunk; /* that the last line was about */
};

static void trace_log_free(struct trace_log *log)
{
	merge_close(log->merge);
	feed_close(log->feed);
	text_free(&log->text);
}

/* Keeps the whole lines in the last KEPT_BEFORE_ERROR bytes. */
static void keep_last_lines(struct text *text)
{
	if (text->size <= KEPT_BEFORE_ERROR)
		return;
	const char *end = text->bytes + text->size;
	const char *newline = memchr(end - KEPT_BEFORE_ERROR, '\n', KEPT_BEFORE_ERROR);
	const char *start = newline ? newline + 1 : end;
	text->size = end - start;
	memmove(text->bytes, start, text->size);
}

static int pass_on(struct trace_log *log, bool after_error, struct hind_error *err)
{
	if (!log->options->itrace.log.only_errors)
		return output_drain(log->output, &log->text, err);
	if (after_error || log->text.size > 4 * (size_t)KEPT_BEFORE_ERROR)
		keep_last_lines(&log->text);
	return after_error ? output_flush(log->output, &log->text, err) : 0;
}

/* From the PSB at @offset up to the next one. */
static int add_packets(struct trace_log *log, uint64_t offset, struct hind_error *err)
{
	const struct stream *stream = log->chunk->stream;
	const struct perf_header *header = recording_header(log->recording);
	struct pt_listing listing = { .offset = offset,
				      .has_notes = header && pt_has_notes(header) };
	uint8_t bytes[LISTING_SIZE];

	for (size_t skip = PT_PSB_SIZE; listing.offset < stream->size; skip = 0) {
		size_t size = min_u64(sizeof(bytes), stream->size - listing.offset);
		TRY(stream_read(&log->recording->streams, stream, listing.offset, bytes, size,
				err));
		const uint8_t *next = size > skip ? pt_find_psb(bytes + skip, size - skip) : NULL;
		bool ends = next || listing.offset + size == stream->size;
		pt_list_packets(&log->text, &listing, bytes, next ? (size_t)(next - bytes) : size,
				ends);
		TRY(pass_on(log, false, err));
		if (ends)
			break;
	}
	return 0;
}

static void add_slice(struct text *text, const struct trail_slice *slice)
{
	for (const struct run_visit *visit = slice->first; visit < slice_stop(slice); visit++) {
		struct slice_step step = slice_step_at(slice, visit);
		for (unsigned i = step.from; i < step.to; i++) {
			const struct block *block = visit->run->blocks[i];
			text_string(text, "ran 0x");
			text_hex(text, block->ip, 0);
			text_string(text, " to 0x");
			text_hex(text, block_last_ip(block), 0);
			text_string(text, " instructions ");
			text_unsigned(text, block->instructions, 0);
			text_string(text, run_branch_at(visit->run, i) ? " taken\n" : "\n");
		}
	}
}

static int add_event(struct trace_log *log, const struct trail_event *event, struct hind_error *err)
{
	struct text *text = &log->text;
	if (event->kind == TRAIL_MARK)
		return 0;

	text_printf(text, "tsc %#" PRIx64 " tid %d: ", event->time, event->context.thread->tid);
	if (event->kind == TRAIL_BRANCH) {
		text_printf(text, "branch from %#" PRIx64 " to %#" PRIx64 " flags %#x\n",
			    event->branch.from, event->branch.to, event->branch.flags);
	} else if (event->kind == TRAIL_GAP) {
		text_printf(text, "ERROR at %#" PRIx64 ": %s\n", event->ip,
			    gap_message(event->gap.cause, event->gap.in_guest));
	} else if (event->kind == TRAIL_NOTE) {
		struct pt_packet note = pt_note(event);
		pt_packet_describe(text, &note);
		text_printf(text, " at %#" PRIx64 "\n", event->ip);
	} else {
		text_string(text, "start of a stream\n");
	}
	bool is_psb = event->kind == TRAIL_NOTE && pt_note(event).type == PT_PSB;
	return is_psb ? add_packets(log, event->note.offset, err) : 0;
}

static bool shows_record(const struct source_options *options, const struct perf_record *record)
{
	return options->itrace.log.all_records ||
	       (!options->itrace.log.no_records &&
		filter_accepts_time(options->filter, record->id.time));
}

static int add_item(struct trace_log *log, const struct merged *item, struct hind_error *err)
{
	if (item->kind == MERGED_RECORD) {
		if (shows_record(log->options, item->record))
			dump_record(&log->text, item->record);
		return pass_on(log, false, err);
	}

	const struct chunk *chunk = item->decoded->chunk;
	if (!log->chunk || log->chunk->stream->queue != chunk->stream->queue)
		text_printf(&log->text, "queue %u cpu %d\n", chunk->stream->queue, chunk->part.cpu);
	log->chunk = chunk;
	if (item->kind == MERGED_SLICE)
		add_slice(&log->text, &item->slice);
	else
		TRY(add_event(log, item->event, err));
	return pass_on(log, item->kind == MERGED_EVENT && item->event->kind == TRAIL_GAP, err);
}

int trace_log_write(const struct recording *recording, const struct source_options *options,
		    struct output *output, struct hind_error *err)
{
	AUTO(trace_log_free)
	struct trace_log log = { .recording = recording, .options = options, .output = output };
	struct feed_options feeding = {
		.wants = { .visits = true,
			   .precise_time = true,
			   .quick = min_u64(options->itrace.quick, 2) },
		.filter = options->filter,
		.progress = options->progress,
	};
	TRY(feed_open(recording, &feeding, err, &log.feed));
	TRY(merge_open(
		recording, log.feed,
		(struct merge_options){ .every_instruction = false, .most_samples = SLICE_SAMPLES },
		err, &log.merge));

	struct merged item;
	int status;
	while ((status = merge_next(log.merge, err, &item)) > 0)
		TRY(add_item(&log, &item, err));
	TRY(status);
	if (options->itrace.log.only_errors)
		log.text.size = 0;
	return output_flush(output, &log.text, err);
}
