#include "support/retrace.h"

#include "decode/decoder.h"
#include "perfdata/cursor.h"
#include "perfdata/writer.h"
#include "pt/encoder.h"
#include "pt/graph.h"
#include "stacks/functions.h"

enum { TICKS_PER_NS = 4 }; /* the emulator's */
enum { INFO_TSC_TICKS = 12, PSB_PERIOD = 1024, STAMP_PERIOD = 1500, FIRST_CHUNK = 32 << 10 };

struct retracer {
	struct retrace_options options;
	struct retraced result;
	struct function_set *functions;
	struct table rows, seen_blocks;

	struct pt_encoder encoder;
	uint64_t clock;
	uint64_t limit;	    /* with the old clock: the time of the next event */
	uint64_t unstamped; /* instructions */
	size_t row;	    /* of the function that runs */
};

static void enter_function_at(struct retracer *retracer, const struct mapping *mapping, uint64_t ip)
{
	const struct function *function =
		function_range_at(retracer->functions, mapping, ip).function;
	uint64_t row = table_intern(&retracer->rows, (uintptr_t)function, 0);

	if (row > retracer->result.functions.count)
		assert_true(vec_push(
			&retracer->result.functions,
			(struct retraced_function){ .name = format("%s", function->name) }));
	retracer->row = row - 1;
}

static void spend(struct retracer *retracer, uint64_t self, struct pause_times paused)
{
	struct retraced_function *sums[] = { &retracer->result.functions.items[retracer->row],
					     &retracer->result.all };

	for (size_t i = 0; i < COUNT_OF(sums); i++) {
		sums[i]->self += self;
		pause_times_add(&sums[i]->paused, paused);
	}
	retracer->clock += TICKS_PER_NS * (self + pause_times_sum(paused));
	if (retracer->options.keeps_clock)
		retracer->clock = min_u64(retracer->clock, retracer->limit);
}

static void note(struct retracer *retracer, enum pause_note kind, uint64_t nanoseconds)
{
	if (nanoseconds)
		pt_encode_maintenance(&retracer->encoder,
				      pause_payload(kind, nanoseconds * TICKS_PER_NS));
}

/* The ends of a pause have an MTC, if that is exact, or a TSC. */
static void stamp_exactly(struct retracer *retracer)
{
	struct pt_encoder *encoder = &retracer->encoder;
	bool is_on_mtc = retracer->clock % encoder->config.tsc_per_ctc == 0;

	if (is_on_mtc && random_below(&retracer->options.seed, 2))
		pt_encode_stamp(encoder, retracer->clock);
	else
		pt_encode_timestamp(encoder, retracer->clock);
}

static void pause_at(struct retracer *retracer, uint64_t ip, struct pause_times times)
{
	struct pt_encoder *encoder = &retracer->encoder;

	if (random_below(&retracer->options.seed, 4))
		stamp_exactly(retracer);
	pt_encode_interrupt(encoder, ip);
	note(retracer, PAUSE_TRANSLATING, times.recorder - times.recorder / 3);
	note(retracer, PAUSE_RING_FULL, times.recorder / 3);
	note(retracer, PAUSE_OFF_CPU, times.off_cpu);
	spend(retracer, 0, times);
	stamp_exactly(retracer);
	pt_encode_enable(encoder, ip);
	retracer->result.pauses++;
}

static bool wants_pause(struct retracer *retracer)
{
	unsigned one_in = retracer->options.pause_one_in;
	return one_in && !random_below(&retracer->options.seed, one_in);
}

static void pause_briefly_at(struct retracer *retracer, uint64_t ip)
{
	uint64_t *seed = &retracer->options.seed;
	uint64_t recorder = random_below(seed, 100), off_cpu = random_below(seed, 2) * 70;

	pause_at(retracer, ip, (struct pause_times){ .recorder = recorder, .off_cpu = off_cpu });
}

static void pause_within(struct retracer *retracer, const struct block *block)
{
	struct pt_encoder *encoder = &retracer->encoder;
	uint8_t lengths[UINT8_MAX];
	uint64_t ip = block->ip;

	block_lengths(block, lengths);
	for (unsigned i = 0; i + 1 < block->instructions; i++) {
		ip += lengths[i];
		if (random_below(&retracer->options.seed, block->instructions - 1))
			continue;
		/* A block that is cut between two chunks is judged in halves. */
		int64_t delay = encoder->out.size > FIRST_CHUNK ? INT32_MAX : 0;
		encoder->until_psb += delay;
		pause_briefly_at(retracer, ip);
		encoder->until_psb -= delay;
	}
}

static void before_block(struct retracer *retracer, const struct block *block)
{
	struct pt_encoder *encoder = &retracer->encoder;
	size_t known = retracer->seen_blocks.count;

	enter_function_at(retracer, block->mapping, block->ip);
	if (retracer->options.translates &&
	    table_intern(&retracer->seen_blocks, block->ip, 0) > known)
		pause_at(retracer, block->ip, (struct pause_times){ .recorder = TRANSLATION_NS });
	if (wants_pause(retracer))
		pause_briefly_at(retracer, block->ip);
	if (pt_encoder_psb_due(encoder)) {
		pt_encode_stamp(encoder, retracer->clock);
		pt_encode_psb(encoder, block->ip);
	}
	if (retracer->options.pauses_in_blocks && wants_pause(retracer))
		pause_within(retracer, block);
}

static void stamp_branch(struct retracer *retracer, const struct block *block)
{
	struct pt_encoder *encoder = &retracer->encoder;
	bool has_packet = block->class == INSN_CONDITIONAL || block->class >= INSN_INDIRECT_JUMP;

	retracer->unstamped += block->instructions;
	if (retracer->options.stamps_at_calls &&
	    (block_pushes_return(block) || block->class == INSN_RETURN)) {
		pt_encode_stamp(encoder, max_u64(retracer->clock, encoder->next_mtc));
	} else if (has_packet && retracer->unstamped >= STAMP_PERIOD) {
		pt_encode_stamp(encoder, retracer->clock);
		retracer->unstamped = 0;
	}
}

/* @target is 0 unless its branch is taken. */
static void run_block(struct retracer *retracer, const struct block *block, uint64_t target)
{
	struct pt_encoder *encoder = &retracer->encoder;

	before_block(retracer, block);
	/* Blocks differ in speed, so that time cannot be told from instructions. */
	if (!retracer->options.keeps_clock)
		spend(retracer, block->instructions * (1 + block->ip % 7),
		      (struct pause_times){ 0 });
	stamp_branch(retracer, block);

	if (block_pushes_return(block))
		pt_encode_call(encoder, block_end(block));
	if (block->class == INSN_CONDITIONAL)
		pt_encode_conditional(encoder, target);
	else if (block->class == INSN_RETURN)
		pt_encode_return(encoder, target);
	else if (block->class >= INSN_INDIRECT_JUMP && target)
		pt_encode_indirect(encoder, target);
}

static void run_row(struct retracer *retracer, const struct trail *trail,
		    const struct trail_event *next)
{
	for (size_t i = next[-1].visits; i < next->visits; i++) {
		const struct run_visit *visit = &trail->visits.items[i];
		const struct run *run = visit->run;
		for (unsigned at = 0; at < run->count; at++) {
			uint64_t target = at + 1 < run->count
						  ? run->blocks[at + 1]->ip
						  : visit_destination(trail, visit, next);
			run_block(retracer, run->blocks[at], run->taken >> at & 1 ? target : 0);
		}
		if (retracer->options.keeps_clock)
			retracer->clock = max_u64(retracer->clock, visit->time);
	}
}

static void run_event(struct retracer *retracer, const struct trail_event *event)
{
	struct pt_encoder *encoder = &retracer->encoder;

	assert_int_not_equal(event->kind, TRAIL_GAP);
	if (event->kind != TRAIL_BRANCH)
		return;
	if (retracer->options.keeps_clock || retracer->clock < event->time)
		retracer->clock =
			align_up(event->time, retracer->options.keeps_clock ? 1 : TICKS_PER_NS);

	if (event->branch.flags & BRANCH_TRACE_BEGIN) {
		if (encoder->out.size && !retracer->options.keeps_clock) {
			note(retracer, PAUSE_OFF_CPU, SYSTEM_CALL_OFF_CPU_NS);
			spend(retracer, SYSTEM_CALL_NS - SYSTEM_CALL_OFF_CPU_NS,
			      (struct pause_times){ .recorder = 0,
						    .off_cpu = SYSTEM_CALL_OFF_CPU_NS });
		}
		pt_encode_timestamp(encoder, retracer->clock);
		pt_encode_enable(encoder, event->branch.to);
		return;
	}
	assert_true(event->branch.flags & BRANCH_TRACE_END);
	pt_encode_timestamp(encoder, retracer->clock);
	if (event->branch.by_instruction)
		pt_encode_disable(encoder);
	else
		pt_encode_interrupt(encoder, event->branch.from);
}

static void run_chunk(struct retracer *retracer, const struct decoder *decoder,
		      const struct chunk *chunk)
{
	AUTO(trail_free) struct trail trail = { 0 };
	struct chunk_decoding decoding = { .chunk = chunk, .trail = &trail };
	struct hind_error err;

	do {
		assert_ok(decoder_step(decoder, 0, &decoding, 1, &err), &err);
		for (size_t i = 1; i < trail.events.count; i++) {
			retracer->limit = max_u64(retracer->clock, trail.events.items[i].time);
			run_row(retracer, &trail, &trail.events.items[i]);
			run_event(retracer, &trail.events.items[i]);
		}
	} while (decoding.flow);
}

static void write_streams(struct retracer *retracer, const struct recording *recording,
			  struct pt_encoder_config config, struct perf_writer *writer)
{
	AUTO(decoder_deinit) struct decoder decoder = { 0 };
	struct pt_encoder *encoder = &retracer->encoder;
	struct hind_error err;

	assert_ok(decoder_init(&decoder, recording, NULL, (struct trail_wants){ .visits = true },
			       &err),
		  &err);
	vec_for_each(stream, &recording->streams.list) {
		const struct aux_buffer *old = stream_first_buffer(&recording->streams, stream);
		pt_encoder_init(encoder, &config, retracer->clock = 0);
		vec_for_each(chunk, &recording->chunks)
			if (chunk->stream == stream)
				run_chunk(retracer, &decoder, chunk);
		pt_encode_flush(encoder);
		struct perf_auxtrace record = { .size = encoder->out.size,
						.offset = 0,
						.reference = retracer->clock,
						.idx = old->idx,
						.tid = old->tid,
						.cpu = old->cpu };
		perf_write_auxtrace(writer, &record, encoder->out.bytes);
		pt_encoder_free(encoder);
	}
}

static void write_idle_streams(unsigned count, struct pt_encoder_config config,
			       struct perf_writer *writer)
{
	enum { FIRST_IDLE = 1000 };
	AUTO(pt_encoder_free) struct pt_encoder encoder;

	pt_encoder_init(&encoder, &config, 1);
	pt_encode_psb(&encoder, 0);
	for (int32_t i = FIRST_IDLE; count; count--, i++)
		perf_write_auxtrace(writer,
				    &(struct perf_auxtrace){ .size = encoder.out.size,
							     .offset = 0,
							     .reference = 1,
							     .idx = i,
							     .tid = i,
							     .cpu = -1 },
				    encoder.out.bytes);
}

static struct perf_writer *copy_header(const struct perf_header *header, struct output *output)
{
	struct perf_event events[8] = { 0 };
	struct perf_writer *writer;
	struct hind_error err;

	assert_true(header->events.count <= COUNT_OF(events));
	for (size_t i = 0; i < header->events.count; i++)
		events[i] = *header->events.items[i];
	events[0].attr.config &= ~(0xfULL << CONFIG_MTC_PERIOD_SHIFT);
	assert_ok(perf_writer_open(output, PERF_FORM_FILE, events, header->events.count, &err,
				   &writer),
		  &err);
	for (unsigned feature = 1; feature < FEATURE_BITS; feature++) {
		struct span bytes = header->features[feature];
		if (bytes.at && feature != FEATURE_AUXTRACE && feature != FEATURE_EVENT_DESC &&
		    feature != FEATURE_BUILD_ID)
			perf_write_feature(writer, feature, bytes.at, bytes.left);
	}
	vec_for_each(file, &header->build_ids)
		perf_write_build_id(writer, file);
	return writer;
}

static void copy_records(const struct perf_file *file, uint64_t tsc_per_ctc,
			 struct perf_writer *writer)
{
	const struct aux_index *aux = perf_file_aux(file);
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	const struct perf_record *record;
	struct hind_error err;
	uint64_t info[32];

	assert_in_range(aux->words.count, INFO_TSC_TICKS + 1, COUNT_OF(info));
	memcpy(info, aux->words.items, aux->words.count * sizeof(*info));
	info[INFO_TSC_TICKS] = tsc_per_ctc;
	assert_ok(perf_cursor_open(file, PERF_FILE_ORDER, &err, &cursor), &err);
	while (perf_cursor_next(cursor, &err, &record) > 0) {
		if (record->type == RECORD_AUXTRACE_INFO)
			perf_write_auxtrace_info(writer, AUXTRACE_INTEL_PT, info, aux->words.count);
		else if (record->type != RECORD_AUXTRACE && record->type != RECORD_AUX &&
			 record->type != RECORD_FINISHED_ROUND)
			perf_write_records(writer, record->bytes, record->size);
	}
}

struct retraced retrace(const char *from, const char *to, struct retrace_options options)
{
	struct retracer retracer = { .options = options, .functions = function_set_create() };
	struct pt_encoder_config config = { .psb_period = PSB_PERIOD,
					    .tsc = true,
					    .mtc = true,
					    .tsc_per_ctc = options.stamps_at_calls ? 4 : 32 };
	AUTO_RECORDING struct recording *recording = NULL;
	AUTO(output_close) struct output output = { 0 };
	struct hind_error err;

	assert_ok(recording_open(&(struct recording_options){ .path = scratch(from), .jobs = 1 },
				 &err, &recording),
		  &err);
	assert_ok(output_create(scratch(to), &err, &output), &err);
	AUTO_PERF_WRITER struct perf_writer *writer =
		copy_header(recording_header(recording), &output);
	perf_write_string_feature(writer, FEATURE_CPUDESC,
				  options.stamps_at_calls ? TRANSLATOR_DESCRIPTION
					  " 1, " STAMPS_AT_CALLS
							  : TRANSLATOR_DESCRIPTION " 1");
	copy_records(recording->file, config.tsc_per_ctc, writer);
	write_streams(&retracer, recording, config, writer);
	write_idle_streams(options.idle_threads, config, writer);
	assert_ok(perf_writer_finish(writer, &err), &err);
	assert_ok(output_commit(&output, &err), &err);

	function_set_destroy(retracer.functions);
	table_free(&retracer.rows);
	table_free(&retracer.seen_blocks);
	return retracer.result;
}

void retraced_free(struct retraced *retraced)
{
	vec_free(&retraced->functions);
}
