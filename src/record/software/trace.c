#include "record/software/trace.h"

#include <sys/utsname.h>

#include "pt/packet.h"
#include "record/event.h"

#define PROCESSOR_ID "GenuineIntel,6,106,6"

enum {
	PT_PMU_TYPE = 8,
	SMALLEST_PSB_PERIOD = 2 << 10, /* that an event's config can state */
	PSB_PERIOD = 16 << 10,
	PSBS_PER_SNAPSHOT = 8,
	SNAPSHOTS_OF_ENDED_THREADS = 8,
	WRITE_SIZE = 256 << 10,
};

enum { PT_EVENT, TRACKING_EVENT, SWITCH_EVENT };

static uint32_t psb_period(const struct trace_file *file)
{
	return file->snapshot_size ? min_u64(PSB_PERIOD, file->snapshot_size / PSBS_PER_SNAPSHOT)
				   : PSB_PERIOD;
}

static int describe_events(struct trace_file *file, struct hind_error *err)
{
	static const uint64_t ids[] = { 1, 2, 3 };
	const struct software_options *options = file->options;
	struct perf_attr pt = {
		.sample_period = 1,
		.sample_type = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_IDENTIFIER,
		.read_format = READ_ID,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
	};
	struct perf_attr tracking = pt;
	tracking.type = EVENT_SOFTWARE;
	tracking.config = SOFTWARE_EVENT_DUMMY;
	/* perf refuses a switch that names no CPU. */
	struct perf_attr switches = tracking;
	switches.sample_type |= SAMPLE_CPU;
	switches.context_switch = 1;
	tracking.mmap = tracking.mmap2 = 1;
	tracking.build_id = !options->no_build_ids;
	tracking.comm = tracking.comm_exec = tracking.task = 1;

	uint64_t psb_code = 63 - __builtin_clzll(psb_period(file) / SMALLEST_PSB_PERIOD | 1);
	pt.type = PT_PMU_TYPE;
	pt.config = CONFIG_PT | CONFIG_BRANCH | CONFIG_TSC | CONFIG_MTC |
		    file->processor.mtc_period << CONFIG_MTC_PERIOD_SHIFT |
		    psb_code << CONFIG_PSB_PERIOD_SHIFT;

	if (!vec_push(&file->events.list,
		      (struct perf_event){ pt, "intel_pt//u", &ids[PT_EVENT], 1 }) ||
	    !vec_push(&file->events.list,
		      (struct perf_event){ tracking, "dummy:u", &ids[TRACKING_EVENT], 1 }))
		return fail_memory(err);
	if (file->processor.has_switches &&
	    !vec_push(&file->events.list,
		      (struct perf_event){ switches, "dummy:u", &ids[SWITCH_EVENT], 1 }))
		return fail_memory(err);
	for (size_t i = 0; i < options->event_count; i++)
		TRY(syscalls_add_events(&file->events, options->events[i], err));
	return 0;
}

static void describe_machine(const struct trace_file *file)
{
	struct perf_writer *writer = file->writer;
	static const struct perf_pmu pmus[] = { { "software", EVENT_SOFTWARE },
						{ "intel_pt", PT_PMU_TYPE } };
	struct utsname host;
	if (!uname(&host)) {
		perf_write_string_feature(writer, FEATURE_HOSTNAME, host.nodename);
		perf_write_string_feature(writer, FEATURE_OSRELEASE, host.release);
	}
	perf_write_string_feature(writer, FEATURE_VERSION, "hindtrace " HIND_VERSION);
	perf_write_string_feature(writer, FEATURE_ARCH, "x86_64");
	perf_write_cpu_counts(writer, sysconf(_SC_NPROCESSORS_CONF), sysconf(_SC_NPROCESSORS_ONLN));
	perf_write_string_feature(writer, FEATURE_CPUDESC, file->processor.description);
	perf_write_string_feature(writer, FEATURE_CPUID, PROCESSOR_ID);
	perf_write_command_line(writer, file->options->command_line);
	perf_write_pmus(writer, pmus, COUNT_OF(pmus));
}

static struct perf_time_conv clock_of(const struct trace_file *file)
{
	return (struct perf_time_conv){ .present = true,
					.cap_user_time_zero = true,
					.shift = file->processor.time_shift,
					.mult = file->processor.time_mult,
					.zero = file->processor.time_zero };
}

static void describe_trace(struct trace_file *file)
{
	struct perf_time_conv clock = clock_of(file);
	uint64_t info[] = {
		PT_PMU_TYPE,
		clock.shift,
		clock.mult,
		clock.zero,
		clock.cap_user_time_zero,
		CONFIG_TSC,
		CONFIG_NO_RETURN_COMPRESSION,
		0, /* no decoder needs context switches to tell the threads apart */
		file->snapshot_size != 0,
		0, /* a buffer for each thread, not for each CPU */
		CONFIG_MTC,
		0xf << CONFIG_MTC_PERIOD_SHIFT,
		file->processor.tsc_per_ctc,
		1, /* the denominator of that */
		CONFIG_CYC,
		file->processor.bus_ratio,
		0, /* no address filter */
		0, /* no event trace */
	};
	perf_write_time_conv(file->writer, &clock);
	perf_write_auxtrace_info(file->writer, AUXTRACE_INTEL_PT, info, COUNT_OF(info));
}

int trace_file_open(struct trace_file *file, const struct software_options *options,
		    const struct software_processor *processor, struct software_result *result,
		    struct hind_error *err)
{
	struct destination *destination = &file->destination;
	*file = (struct trace_file){ .code = { destination, result->code_path },
				     .processor = *processor,
				     .options = options,
				     .result = result,
				     .snapshot_size = options->snapshot_size };
	TRY(describe_events(file, err));
	TRY(destination_open(options->output, false, err, destination));
	TRY(perf_writer_open(&destination->output, destination->form, file->events.list.items,
			     file->events.list.count, err, &file->writer));
	describe_machine(file);
	TRY(syscalls_describe(&file->events, file->writer, err));
	describe_trace(file);
	return perf_writer_flush(file->writer, err);
}

int trace_file_check(const struct trace_file *file, struct hind_error *err)
{
	if (file->code.status && err)
		*err = file->code.error;
	TRY(file->code.status);
	return file->out_of_memory ? fail_memory(err) : perf_writer_check(file->writer, err);
}

void trace_file_flush(struct trace_file *file)
{
	perf_writer_flush(file->writer, NULL);
}

int trace_file_finish(struct trace_file *file, struct hind_error *err)
{
	TRY(perf_writer_finish(file->writer, err));
	return trace_file_check(file, err);
}

void trace_file_close(struct trace_file *file)
{
	for (size_t i = file->first_ended; i < file->ended.count; i++)
		pt_encoder_free(&file->ended.items[i].encoder);
	vec_free(&file->ended);
	perf_writer_close(file->writer);
	software_events_free(&file->events);
	code_file_close(&file->code);
	destination_close(&file->destination);
}

static struct perf_origin origin_of(const struct trace_file *file, int32_t pid, int32_t tid,
				    uint64_t tsc)
{
	struct perf_time_conv clock = clock_of(file);
	return (struct perf_origin){ &file->events.list.items[TRACKING_EVENT],
				     { pid, tid, .cpu = -1,
				       .time = perf_time_of_ticks(&clock, tsc) } };
}

void trace_file_fork(struct trace_file *file, int32_t pid, int32_t tid, int32_t parent_pid,
		     int32_t parent_tid, uint64_t tsc)
{
	struct perf_origin origin = origin_of(file, parent_pid, parent_tid, tsc);
	struct perf_task task = { pid, parent_pid, tid, parent_tid, origin.id.time };
	perf_write_task(file->writer, &origin, RECORD_FORK, &task);
}

void trace_file_exit(struct trace_file *file, int32_t pid, int32_t tid, int32_t parent_pid,
		     uint64_t tsc)
{
	struct perf_origin origin = origin_of(file, pid, tid, tsc);
	struct perf_task task = { pid, parent_pid, tid, parent_pid, origin.id.time };
	perf_write_task(file->writer, &origin, RECORD_EXIT, &task);
}

void trace_file_comm(struct trace_file *file, int32_t pid, int32_t tid, const char *name, bool exec,
		     uint64_t tsc)
{
	struct perf_origin origin = origin_of(file, pid, tid, tsc);
	perf_write_comm(file->writer, &origin, &(struct perf_comm){ pid, tid, exec, name });
}

void trace_file_mmap(struct trace_file *file, int32_t pid, const struct perf_mmap *map,
		     struct page_copy *copy, uint64_t tsc)
{
	struct perf_origin origin = origin_of(file, pid, pid, tsc);
	struct perf_mmap record = *map;
	record.pid = record.tid = pid;
	if (copy) {
		code_file_add(&file->code, copy);
		record.path = file->code.path;
		record.offset = copy->file_offset;
	}
	perf_write_mmap(file->writer, &origin, MISC_USER, &record);
}

void trace_file_munmap(struct trace_file *file, int32_t pid, uint64_t start, uint64_t size,
		       uint64_t tsc)
{
	(void)file, (void)pid, (void)start, (void)size, (void)tsc;
}

void trace_file_syscall(struct trace_file *file, int32_t pid, int32_t tid,
			const struct guest_syscall *call, enum syscall_side side, uint64_t tsc)
{
	struct perf_sample_id who = origin_of(file, pid, tid, tsc).id;
	file->result->samples += syscalls_write(&file->events, file->writer, &who, call, side);
}

void trace_file_switch(struct trace_file *file, int32_t pid, int32_t tid, int32_t cpu,
		       enum switch_kind kind, uint64_t tsc)
{
	struct perf_origin origin = origin_of(file, pid, tid, tsc);
	origin.event = &file->events.list.items[SWITCH_EVENT];
	origin.id.cpu = cpu;
	struct perf_switch change = { kind != SWITCH_IN, kind == SWITCH_OUT_PREEMPTED };
	perf_write_switch(file->writer, &origin, RECORD_SWITCH, &change);
}

void thread_trace_begin(struct trace_file *file, struct thread_trace *trace, int32_t pid,
			int32_t tid, uint64_t tsc)
{
	struct pt_encoder_config config = {
		.psb_period = psb_period(file),
		.tsc = true,
		.mtc = true,
		.mtc_period = file->processor.mtc_period,
		.tsc_per_ctc = file->processor.tsc_per_ctc,
		.bus_ratio = file->processor.bus_ratio,
	};
	*trace = (struct thread_trace){ .pid = pid, .tid = tid, .index = -1 };
	pt_encoder_init(&trace->encoder, &config, tsc);

	struct perf_origin origin = origin_of(file, pid, tid, tsc);
	origin.event = &file->events.list.items[PT_EVENT];
	perf_write_itrace_start(file->writer, &origin);
}

/* Keeps what follows the first PSB in the last @size bytes. */
static void keep_last(struct thread_trace *trace, uint64_t size)
{
	struct text *packets = &trace->encoder.out;
	if (packets->size <= size)
		return;
	const uint8_t *bytes = (const uint8_t *)packets->bytes;
	const uint8_t *psb = pt_find_psb(bytes + packets->size - size, size);
	if (!psb)
		return;
	size_t dropped = psb - bytes;
	trace->offset += dropped;
	packets->size -= dropped;
	memmove(packets->bytes, psb, packets->size);
}

static void write_packets(struct trace_file *file, struct thread_trace *trace)
{
	struct text *packets = &trace->encoder.out;
	file->out_of_memory |= packets->failed;
	if (file->snapshot_size) {
		keep_last(trace, file->snapshot_size);
		trace->encoder.until_psb = 0;
	}
	if (!packets->size)
		return;
	if (trace->index < 0)
		trace->index = file->trace_count++;
	struct perf_auxtrace record = {
		packets->size, trace->offset, trace->encoder.now, trace->index, trace->tid, -1,
	};
	perf_write_auxtrace(file->writer, &record, packets->bytes);
	trace->offset += align_up(packets->size, 8);
	file->result->trace_size += packets->size;
	packets->size = 0;
}

void thread_trace_write(struct trace_file *file, struct thread_trace *trace)
{
	if (!file->snapshot_size)
		write_packets(file, trace);
}

void thread_trace_idle(struct trace_file *file, struct thread_trace *trace, uint64_t tsc)
{
	(void)file, (void)trace, (void)tsc;
}

void thread_trace_bound(struct trace_file *file, struct thread_trace *trace)
{
	const struct text *packets = &trace->encoder.out;
	file->out_of_memory |= packets->failed;
	if (!file->snapshot_size && packets->size >= WRITE_SIZE)
		thread_trace_write(file, trace);
	else if (file->snapshot_size && packets->size >= 2 * file->snapshot_size)
		keep_last(trace, file->snapshot_size);
}

/* Threads that have ended share their room, so that memory stays bounded however many there are. */
static void drop_oldest_ended(struct trace_file *file)
{
	while (file->ended_size > SNAPSHOTS_OF_ENDED_THREADS * file->snapshot_size &&
	       file->first_ended + 1 < file->ended.count) {
		struct pt_encoder *oldest = &file->ended.items[file->first_ended++].encoder;
		file->ended_size -= oldest->out.size;
		pt_encoder_free(oldest);
	}
	if (file->first_ended > file->ended.count / 2) {
		file->ended.count -= file->first_ended;
		memmove(file->ended.items, file->ended.items + file->first_ended,
			file->ended.count * sizeof(*file->ended.items));
		file->first_ended = 0;
	}
}

void thread_trace_end(struct trace_file *file, struct thread_trace *trace)
{
	if (file->snapshot_size) {
		keep_last(trace, file->snapshot_size);
		if (vec_push(&file->ended, *trace)) {
			file->ended_size += trace->encoder.out.size;
			drop_oldest_ended(file);
			return;
		}
		file->out_of_memory = true;
	}
	thread_trace_write(file, trace);
	pt_encoder_free(&trace->encoder);
}

bool trace_file_begin_snapshot(struct trace_file *file, uint64_t rank)
{
	(void)file, (void)rank;
	return true;
}

void trace_file_add_to_snapshot(struct trace_file *file, struct thread_trace *trace)
{
	write_packets(file, trace);
}

void trace_file_end_snapshot(struct trace_file *file)
{
	for (size_t i = file->first_ended; i < file->ended.count; i++) {
		write_packets(file, &file->ended.items[i]);
		pt_encoder_free(&file->ended.items[i].encoder);
	}
	file->ended.count = file->first_ended = file->ended_size = 0;
	file->result->snapshots++;
	trace_file_flush(file);
}
