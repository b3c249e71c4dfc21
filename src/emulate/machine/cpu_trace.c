#include "emulate/machine/cpu_trace.h"

#include "arch/instruction.h"
#include "record/software/sideband.h"
#include "record/software/window.h"

enum { WORDS_PER_STEP = 256, INT3 = 0xcc };

/* A block's bytes are checked when it first runs. Generated code in user mode is saved for each
 * process that runs it, since QEMU shares translations. */
struct block_code {
	size_t offset; /* in `code_bytes` */
	bool is_checked, is_generated, is_32_bit;
	uint64_t saved_at, saved_for; /* an address, and a user_code_serial() */
};

int cpu_trace_open(struct cpu_trace *trace, struct trace_file *file, struct hind_error *err)
{
	trace->file = file;
	trace->kernel.writer = file->writer;
	trace->kernel.trigger = file->options->trigger;
	trace->flow.steps.encoder = &trace->packets.encoder;
	return user_code_open(&trace->user, file, err);
}

void cpu_trace_close(struct cpu_trace *trace)
{
	kernel_changes_free(&trace->kernel);
	user_code_close(&trace->user);
	pt_encoder_free(&trace->packets.encoder);
	vec_free(&trace->blocks.defined);
	vec_free(&trace->codes);
	text_free(&trace->code_bytes);
}

bool cpu_trace_is_in_user_mode(const struct cpu_trace *trace)
{
	return trace->flow.steps.running && !is_kernel_address(trace->flow.steps.pending.start);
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
	if (!trace->flow.steps.running || !pt_encoder_psb_due(encoder))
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

/* @block is @number where it is about to run. Gives 1 if that took a record of new code. */
static int check_block(struct cpu_trace *trace, uint32_t number, struct guest_block *block,
		       struct hind_error *err)
{
	struct guest_block *defined = &trace->blocks.defined.items[number];
	struct block_code *code = &trace->codes.items[number];
	const uint8_t *bytes = (const uint8_t *)trace->code_bytes.bytes + code->offset;
	bool in_kernel = is_kernel_address(block->start);
	int changed = 0;
	if (!in_kernel) {
		changed = check_user_block(trace, block, code, bytes, err);
	} else if (!code->is_checked) {
		struct perf_origin now = origin_now(trace);
		changed = kernel_changes_check(&trace->kernel, &now, block->start,
					       span_of(bytes, size_to_check(block, bytes), false),
					       err);
	}
	if (trace->reached_trigger)
		defined->trigger = TRIGGERS_NEVER;
	else if (!code->is_checked)
		defined->trigger = in_kernel ? triggers_within(&trace->kernel.triggers,
							       block->start, block->size)
					     : user_code_trigger(&trace->user, block);
	code->is_checked = true;
	block->trigger = defined->trigger;
	defined->is_unusual = defined->trigger || code->is_generated || code->is_32_bit;
	return changed;
}

/* A decoder takes up a record at the first branch with a packet after a timing packet. */
static void date_change(struct cpu_trace *trace)
{
	if (trace->flow.steps.running)
		pt_encode_timestamp(&trace->packets.encoder, 0);
}

static int enter_block(struct cpu_trace *trace, uint32_t number, struct hind_error *err)
{
	if (number >= trace->blocks.defined.count)
		return fail(err, HIND_ERR_FORMAT,
			    "QEMU's plugin reports a block that it never defined");
	if (!trace->has_begun)
		thread_trace_begin(trace->file, &trace->packets, trace->user.pid, trace->user.pid,
				   trace->flow.step.clock);
	trace->has_begun = true;
	const struct guest_block *last = &trace->flow.steps.pending;
	struct guest_block next =
		cpu_flow_place(&trace->flow, &trace->blocks.defined.items[number]);
	bool has_triggered = last->trigger;
	trace->reached_trigger |= has_triggered;
	int changed = next.is_unusual ? check_block(trace, number, &next, err) : 0;
	TRY(changed);
	/* What our own first process does is of no interest. */
	if (trace->user.pid == INIT_PID ||
	    (last->kind <= BLOCK_CALL && next.trigger == TRIGGERS_THROUGH_POINTER))
		next.trigger = TRIGGERS_NEVER;

	if (changed)
		date_change(trace);
	cpu_flow_enter(&trace->flow, &next, trace->codes.items[number].is_32_bit);
	if (changed) /* the step may have had no packet */
		cpu_flow_synchronise(&trace->flow);
	if (has_triggered)
		cpu_trace_snapshot(trace);
	trace->has_panicked |= next.start && next.start == trace->panic_address;
	if (next.start == trace->last_address)
		cpu_trace_end(trace);
	return 0;
}

static int define_block(struct cpu_trace *trace, enum code_mode mode, struct span report,
			struct hind_error *err)
{
	const struct guest_block *defined = (const void *)span_bytes(&report, sizeof(*defined));
	if (!defined || !defined->size || defined->size != report.left)
		return fail(err, HIND_ERR_FORMAT, "QEMU's plugin reports a damaged block");
	struct guest_block block = *defined;
	block.trigger = TRIGGERS_NEVER;
	block.is_unusual = true;
	struct block_code code = { .offset = trace->code_bytes.size,
				   .is_32_bit = mode == CODE_MODE_32 };
	trace->has_16_bit_code |= mode == CODE_MODE_16;
	text_bytes(&trace->code_bytes, report.at, report.left);
	return !trace->code_bytes.failed && vec_push(&trace->codes, code) &&
			       vec_push(&trace->blocks.defined, block)
		       ? 0
		       : fail_memory(err);
}

/* perf opens the kcore when it first needs it, and then forgets the code that records have named. A
 * change of nothing makes it do that before there is any, even if the trace starts much later. */
static int add_page(struct cpu_trace *trace, uint64_t address, const uint8_t *bytes,
		    struct hind_error *err)
{
	if (trace->file->snapshot_size && address == trace->kernel.code.text_start) {
		struct perf_origin now = origin_now(trace);
		perf_write_kernel_code(trace->file->writer, &now, address, bytes, 1);
	}
	return kernel_code_add_page(&trace->kernel.code, address, bytes) ? 0 : fail_memory(err);
}

static int add_module_function(struct cpu_trace *trace, uint64_t address, struct span report,
			       struct hind_error *err)
{
	struct perf_ksymbol function = { .address = address, .length = span_u32(&report) };
	function.name = span_string(&report);
	struct perf_origin now = origin_now(trace);
	date_change(trace);
	return kernel_changes_add_function(&trace->kernel, &now, &function, err);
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
		if (task.pid == task.tid)
			deaths_see_new_process(&file->deaths, task.pid, trace->packets.encoder.now);
	}
	bool changes_kernel = record.type == RECORD_TEXT_POKE || record.type == RECORD_KSYMBOL;
	if (changes_kernel || record.type == RECORD_MMAP2)
		date_change(trace);
	if (changes_kernel)
		return kernel_changes_see_record(&trace->kernel, &record, err);
	int replaced = user_code_see_record(&trace->user, &record, err);
	if (!replaced)
		perf_write_records(file->writer, record.bytes, record.size);
	return replaced;
}

static void note_signal(struct cpu_trace *trace, enum signal_step step, struct span report)
{
	const struct guest_siginfo *info = (const void *)span_bytes(&report, sizeof(*info));
	struct death_log *deaths = &trace->file->deaths;
	int32_t pid = trace->user.pid, tid = trace->user.tid;
	if (!info)
		return;

	/* The handler's start may have the same timing packet as this moment, and must
	 * seem later. */
	const struct pt_encoder *encoder = &trace->packets.encoder;
	uint64_t tsc = encoder->now -
		       ((uint64_t)encoder->config.tsc_per_ctc << encoder->config.mtc_period);
	struct noted_signal signal =
		signal_of_info(tid, info->number, info->code, info->detail, tsc);
	if (step == SIGNAL_HANDLED) {
		deaths_see_handler(deaths, (struct open_handler){ .pid = pid, .signal = signal });
	} else if (step == SIGNAL_HANDLER_END) {
		deaths_see_handler_end(deaths, tid, 0, 0);
	} else if (step == SIGNAL_FATAL) {
		deaths_see_fatal(deaths, pid, signal);
	} else if (info->detail <= UINT16_MAX) { /* a kernel thread may end with an error number */
		deaths_see_exit(deaths, pid, WEXITSTATUS((int)info->detail));
		deaths_see_status(deaths, pid, (int)info->detail, false);
	}
}

static int take_report(struct cpu_trace *trace, enum cpu_report_type type, uint64_t value,
		       struct span bytes, struct hind_error *err)
{
	switch (type) {
	case CPU_STOP:
		cpu_trace_end(trace);
		return 0;
	case CPU_BLOCK:
		return define_block(trace, value, bytes, err);
	case CPU_FORGET_BLOCKS:
		trace->blocks.defined.count = trace->codes.count = trace->code_bytes.size = 0;
		return 0;
	case CPU_PAGE:
		return add_page(trace, value, bytes.at, err);
	case CPU_RECORD:
		return add_record(trace, bytes, err);
	case CPU_MODULE_FUNCTION:
		return add_module_function(trace, value, bytes, err);
	case CPU_CODE:
		return kernel_changes_add_code(&trace->kernel, value, bytes, err);
	case CPU_SIGNAL:
		note_signal(trace, (enum signal_step)value, bytes);
		return 0;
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
	while (!trace->has_ended && (int32_t)(head - tail) > 0) {
		int count = read_some(trace, ring, tail, head - tail, err);
		TRY(count);
		tail += count;
	}
	ring->tail = head;
	channel_wake(&channel->plugin_sleeps);
	if (perf_writer_size(trace->file->writer) != written)
		perf_write_finished_round(trace->file->writer);
	return trace_file_check(trace->file, err);
}
