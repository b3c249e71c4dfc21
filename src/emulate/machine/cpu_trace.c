#include "emulate/machine/cpu_trace.h"

#include "record/bpf_code.h"
#include "record/software/sideband.h"
#include "record/software/window.h"

enum { WORDS_PER_STEP = 256, INT3 = 0xcc };

/* A block's bytes are checked when it first runs. Generated code in user mode is saved for each
 * process that runs it, since QEMU shares translations. */
struct block_code {
	size_t offset; /* in `code_bytes` */
	bool is_checked, is_generated;
	uint64_t saved_at, saved_for; /* an address, and a user_code_serial() */
};

int cpu_trace_open(struct cpu_trace *trace, struct trace_file *file, struct hind_error *err)
{
	trace->file = file;
	trace->flow.steps.encoder = &trace->packets.encoder;
	return user_code_open(&trace->user, file, err);
}

void cpu_trace_close(struct cpu_trace *trace)
{
	kernel_code_free(&trace->kernel);
	user_code_close(&trace->user);
	vec_free(&trace->kernel_triggers);
	pt_encoder_free(&trace->packets.encoder);
	vec_free(&trace->blocks.defined);
	vec_free(&trace->codes);
	text_free(&trace->code_bytes);
}

static void cut_to_snapshot(struct cpu_trace *trace)
{
	struct thread_trace *packets = &trace->packets;
	packets_cut(&packets->encoder.out, &packets->offset, trace->file->snapshot_size, 0,
		    packets->encoder.now);
}

static void write_snapshot(struct cpu_trace *trace)
{
	cut_to_snapshot(trace);
	thread_trace_write_now(trace->file, &trace->packets);
	trace->file->result->snapshots++;
	trace_file_flush(trace->file);
}

void cpu_trace_snapshot(struct cpu_trace *trace)
{
	struct guest_flow *steps = &trace->flow.steps;
	if (!trace->has_begun || trace->has_ended || !trace->file->snapshot_size)
		return;
	flow_suspend(steps);
	write_snapshot(trace);
	cpu_flow_synchronise(&trace->flow);
	pt_encode_enable(steps->encoder, steps->pending.start);
}

void cpu_trace_end(struct cpu_trace *trace)
{
	if (!trace->has_begun || trace->has_ended)
		return;
	trace->has_ended = true;
	flow_stop(&trace->flow.steps);
	thread_trace_write(trace->file, &trace->packets);
	if (trace->file->snapshot_size && !trace->reached_trigger)
		write_snapshot(trace);
}

static void bound_packets(struct cpu_trace *trace)
{
	struct trace_file *file = trace->file;
	const struct pt_encoder *encoder = &trace->packets.encoder;
	if (!trace->has_begun || !pt_encoder_psb_due(encoder))
		return;
	cpu_flow_synchronise(&trace->flow);
	thread_trace_bound(file, &trace->packets);
	if (file->snapshot_size && encoder->out.size > 2 * file->snapshot_size)
		cut_to_snapshot(trace);
}

static struct perf_origin origin_now(const struct cpu_trace *trace)
{
	struct perf_time_conv clock = processor_clock(&trace->file->processor);
	return (struct perf_origin){
		.event = &trace->file->events.list.items[TRACKING_EVENT],
		.id = { .pid = trace->user.pid,
			.tid = trace->user.pid,
			.time = perf_time_of_ticks(&clock, trace->packets.encoder.now) },
	};
}

/* A decoder never looks at a breakpoint that was hit, so those of probes and of patches in progress
 * need no record. */
static size_t size_to_check(const struct guest_block *block, const uint8_t *bytes)
{
	return block->size - (block->last_size == 1 && bytes[block->size - 1] == INT3);
}

/* These two give 1 if they have recorded new code. */

static int check_kernel_block(struct cpu_trace *trace, const struct guest_block *block,
			      const uint8_t *bytes, struct hind_error *err)
{
	size_t size = size_to_check(block, bytes);
	int differs = kernel_code_run(&trace->kernel, block->start, bytes, size);
	if (differs <= 0)
		return differs ? fail_memory(err) : 0;
	struct perf_origin origin = origin_now(trace);
	perf_write_kernel_code(trace->file->writer, &origin, block->start, bytes, size);
	return 1;
}

static int check_user_block(struct cpu_trace *trace, const struct guest_block *block,
			    struct block_code *code, const uint8_t *bytes, struct hind_error *err)
{
	struct user_code *user = &trace->user;
	if (!code->is_checked)
		code->is_generated = !user_code_is_in_file(user, block->start, bytes,
							   size_to_check(block, bytes));
	if (!code->is_generated ||
	    (code->saved_at == block->start && code->saved_for == user_code_serial(user)))
		return 0;
	code->saved_at = block->start;
	code->saved_for = user_code_serial(user);
	return user_code_save(user, block->start, bytes, block->size, trace->packets.encoder.now,
			      err);
}

static int check_block(struct cpu_trace *trace, uint32_t number, struct hind_error *err)
{
	struct guest_block *defined = &trace->blocks.defined.items[number];
	struct guest_block *block = &trace->flow.steps.pending;
	struct block_code *code = &trace->codes.items[number];
	const uint8_t *bytes = (const uint8_t *)trace->code_bytes.bytes + code->offset;
	bool in_kernel = is_kernel_address(block->start);
	int changed = !in_kernel	 ? check_user_block(trace, block, code, bytes, err)
		      : code->is_checked ? 0
					 : check_kernel_block(trace, block, bytes, err);
	TRY(changed);
	if (changed)
		cpu_flow_synchronise(&trace->flow);
	if (trace->reached_trigger)
		defined->trigger = TRIGGERS_NEVER;
	else if (!code->is_checked)
		defined->trigger = in_kernel ? triggers_within(&trace->kernel_triggers,
							       block->start, block->size)
					     : user_code_trigger(&trace->user, block);
	code->is_checked = true;
	block->trigger = defined->trigger;
	defined->is_unusual = defined->trigger || code->is_generated;
	return 0;
}

static int enter_block(struct cpu_trace *trace, uint32_t number, struct hind_error *err)
{
	if (number >= trace->blocks.defined.count)
		return fail(err, HIND_ERR_FORMAT,
			    "QEMU's plugin reports a block that it never defined");
	const struct guest_block *next = &trace->blocks.defined.items[number];
	struct guest_block *pending = &trace->flow.steps.pending;
	if (!trace->has_begun)
		thread_trace_begin(trace->file, &trace->packets, trace->user.pid, trace->user.pid,
				   trace->flow.step.clock);
	trace->has_begun = true;
	bool has_triggered = pending->trigger, came_directly = pending->kind <= BLOCK_CALL;
	cpu_flow_enter(&trace->flow, next);
	if (has_triggered) {
		trace->reached_trigger = true;
		cpu_trace_snapshot(trace);
	}
	if (!next->is_unusual)
		return 0;
	TRY(check_block(trace, number, err));
	/* What our own first process does is of no interest. */
	if (trace->user.pid == INIT_PID ||
	    (came_directly && pending->trigger == TRIGGERS_THROUGH_POINTER))
		pending->trigger = TRIGGERS_NEVER;
	return 0;
}

static int define_block(struct cpu_trace *trace, struct span report, struct hind_error *err)
{
	const struct guest_block *defined = (const void *)span_bytes(&report, sizeof(*defined));
	if (!defined || !defined->size || defined->size != report.left)
		return fail(err, HIND_ERR_FORMAT, "QEMU's plugin reports a damaged block");
	struct guest_block block = *defined;
	block.trigger = TRIGGERS_NEVER;
	block.is_unusual = true;
	struct block_code code = { .offset = trace->code_bytes.size };
	text_bytes(&trace->code_bytes, report.at, report.left);
	return !trace->code_bytes.failed && vec_push(&trace->codes, code) &&
			       vec_push(&trace->blocks.defined, block)
		       ? 0
		       : fail_memory(err);
}

/* A decoder takes up a record at the first timing packet after it. */
static void date_change(struct cpu_trace *trace)
{
	if (trace->has_begun)
		pt_encode_timestamp(&trace->packets.encoder, 0);
}

/* Gives 1 if the record is not to be written as it is. */
static int see_kernel_change(struct cpu_trace *trace, const struct perf_record *record,
			     struct hind_error *err)
{
	struct kernel_code *code = &trace->kernel;
	date_change(trace);
	if (record->type == RECORD_TEXT_POKE) {
		struct perf_text_poke poke = perf_record_text_poke(record);
		if (!kernel_code_covers(code, poke.address))
			return 1; /* the page will be seen as it is afterwards */
		return kernel_code_change(code, poke.address, poke.new_bytes, poke.new_length) < 0
			       ? fail_memory(err)
			       : 0;
	}
	struct perf_ksymbol symbol = perf_record_ksymbol(record);
	if (!kernel_code_see_symbol(code, &symbol))
		return fail_memory(err);
	if (!announces_bpf_code(record))
		return 0;
	trace->bpf_origin = write_bpf_symbol(trace->file->writer, record);
	return 1;
}

static int add_bpf_code(struct cpu_trace *trace, uint64_t address, struct span code,
			struct hind_error *err)
{
	if (trace->bpf_origin.event)
		perf_write_kernel_code(trace->file->writer, &trace->bpf_origin, address, code.at,
				       code.left);
	return kernel_code_change(&trace->kernel, address, code.at, code.left) < 0
		       ? fail_memory(err)
		       : 0;
}

static int add_record(struct cpu_trace *trace, struct span bytes, struct hind_error *err)
{
	struct trace_file *file = trace->file;
	struct perf_record record = { .bytes = bytes.at,
				      .size = bytes.left,
				      .event = &file->events.list.items[TRACKING_EVENT] };
	record.type = span_u32(&bytes);
	record.misc = span_u16(&bytes);
	if (record.size < perf_record_min_size(record.type))
		return fail(err, HIND_ERR_FORMAT, "the guest's kernel wrote a damaged record");
	file->result->samples += record.type == RECORD_SAMPLE;
	if (record.type == RECORD_FORK) {
		struct perf_task task = perf_record_task(&record);
		file->result->threads++;
		file->result->processes += task.pid == task.tid;
	}
	int replaced = record.type == RECORD_TEXT_POKE || record.type == RECORD_KSYMBOL
			       ? see_kernel_change(trace, &record, err)
			       : user_code_see_record(&trace->user, &record, err);
	if (!replaced)
		perf_write_records(file->writer, record.bytes, record.size);
	return replaced;
}

static int take_report(struct cpu_trace *trace, enum cpu_report_type type, uint64_t value,
		       struct span bytes, struct hind_error *err)
{
	switch (type) {
	case CPU_STOP:
		cpu_trace_end(trace);
		return 0;
	case CPU_BLOCK:
		return define_block(trace, bytes, err);
	case CPU_FORGET_BLOCKS:
		trace->blocks.defined.count = trace->codes.count = trace->code_bytes.size = 0;
		return 0;
	case CPU_PAGE:
		return kernel_code_add_page(&trace->kernel, value, bytes.at) ? 0 : fail_memory(err);
	case CPU_RECORD:
		return add_record(trace, bytes, err);
	case CPU_BPF_CODE:
		return add_bpf_code(trace, value, bytes, err);
	default:
		cpu_flow_note(&trace->flow, type, value);
		return 0;
	}
}

/* These two give the number of words that they took. */

static int read_report(struct cpu_trace *trace, const struct ring *ring, uint32_t at,
		       struct hind_error *err)
{
	uint32_t word = ring->words[at % RING_WORDS], size = word % LONGEST_REPORT;
	uint64_t value = ring->words[(at + 1) % RING_WORDS] |
			 (uint64_t)ring->words[(at + 2) % RING_WORDS] << 32;
	int count = (int)align_up(size, sizeof(word)) / (int)sizeof(word);
	if (count)
		ring_read(ring, at + REPORT_HEADER_WORDS, trace->report, count);
	TRY(take_report(trace, (word & ~WORD_IS_EVENT) >> REPORT_TYPE_SHIFT, value,
			span_of(trace->report, size, false), err));
	return REPORT_HEADER_WORDS + count;
}

static int read_some(struct cpu_trace *trace, const struct ring *ring, uint32_t at, uint32_t count,
		     struct hind_error *err)
{
	const uint32_t *words = &ring->words[at % RING_WORDS];
	if (*words & WORD_IS_EVENT)
		return read_report(trace, ring, at, err);
	count = min_u64(min_u64(count, RING_WORDS - at % RING_WORDS), WORDS_PER_STEP);
	int done = (int)cpu_flow_follow(&trace->flow, &trace->blocks, words, count);
	if (!done)
		TRY(enter_block(trace, words[done++], err));
	bound_packets(trace);
	return done;
}

int cpu_trace_read(struct cpu_trace *trace, struct machine_channel *channel, struct hind_error *err)
{
	struct ring *ring = &channel->ring;
	uint32_t head = ring->head, tail = ring->tail;
	uint64_t written = perf_writer_size(trace->file->writer);
	while ((int32_t)(head - tail) > 0) {
		int count = read_some(trace, ring, tail, head - tail, err);
		TRY(count);
		tail += count;
	}
	ring->tail = tail;
	channel_wake(&channel->plugin_sleeps);
	if (perf_writer_size(trace->file->writer) != written)
		perf_write_finished_round(trace->file->writer);
	return trace_file_check(trace->file, err);
}
