#include "record/emulator/trace.h"

#include <sys/utsname.h>

#include "pt/packet.h"
#include "record/event.h"

/* The number after the mark is the version of all that docs/emulation.md says of these files. */
#define PROCESSOR_DESCRIPTION "hindtrace emulator 1, one instruction a cycle @ 4.00GHz"
#define PROCESSOR_ID "GenuineIntel,6,106,6"

enum {
	PT_PMU_TYPE = 8,
	TIME_SHIFT = 31,
	TIME_MULT = (1U << TIME_SHIFT) / TICKS_PER_NS,
	BUS_RATIO = 10 * TICKS_PER_NS,
	TSC_PER_CTC = 128,
	/* Time is linear in instructions, so a decoder that interpolates needs no more MTCs. */
	MTC_PERIOD = 3,
	SMALLEST_PSB_PERIOD = 2 << 10, /* that an event's config can state */
	PSB_PERIOD = 16 << 10,
	PSBS_PER_SNAPSHOT = 8,
	SNAPSHOTS_OF_ENDED_THREADS = 8,
	WRITE_SIZE = 256 << 10,
};

enum { PT_EVENT, TRACKING_EVENT };

static uint32_t psb_period(const struct trace_file *file)
{
	return file->snapshot_size ? min_u64(PSB_PERIOD, file->snapshot_size / PSBS_PER_SNAPSHOT)
				   : PSB_PERIOD;
}

static int describe_events(struct trace_file *file, const struct emulate_options *options,
			   struct hind_error *err)
{
	static const uint64_t ids[] = { 1, 2 };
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
	tracking.mmap = tracking.mmap2 = tracking.build_id = 1;
	tracking.comm = tracking.comm_exec = tracking.task = 1;

	uint64_t psb_code = 63 - __builtin_clzll(psb_period(file) / SMALLEST_PSB_PERIOD | 1);
	pt.type = PT_PMU_TYPE;
	pt.config = CONFIG_PT | CONFIG_BRANCH | CONFIG_TSC | CONFIG_MTC |
		    MTC_PERIOD << CONFIG_MTC_PERIOD_SHIFT | psb_code << CONFIG_PSB_PERIOD_SHIFT;

	if (!vec_push(&file->events.list,
		      (struct perf_event){ pt, "intel_pt//u", &ids[PT_EVENT], 1 }) ||
	    !vec_push(&file->events.list,
		      (struct perf_event){ tracking, "dummy:u", &ids[TRACKING_EVENT], 1 }))
		return fail_memory(err);
	for (size_t i = 0; i < options->event_count; i++)
		TRY(syscalls_add_events(&file->events, options->events[i], err));
	return 0;
}

static void describe_machine(struct perf_writer *writer, const char *const *command_line)
{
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
	perf_write_string_feature(writer, FEATURE_CPUDESC, PROCESSOR_DESCRIPTION);
	perf_write_string_feature(writer, FEATURE_CPUID, PROCESSOR_ID);
	perf_write_command_line(writer, command_line);
	perf_write_pmus(writer, pmus, COUNT_OF(pmus));
}

static void describe_trace(struct trace_file *file)
{
	struct perf_time_conv clock = { .cap_user_time_zero = true,
					.shift = TIME_SHIFT,
					.mult = TIME_MULT };
	uint64_t info[] = {
		PT_PMU_TYPE,
		clock.shift,
		clock.mult,
		clock.zero,
		clock.cap_user_time_zero,
		CONFIG_TSC,
		CONFIG_NO_RETURN_COMPRESSION,
		0, /* no context switches */
		file->snapshot_size != 0,
		0, /* a buffer for each thread, not for each CPU */
		CONFIG_MTC,
		0xf << CONFIG_MTC_PERIOD_SHIFT,
		TSC_PER_CTC,
		1, /* the denominator of that */
		CONFIG_CYC,
		BUS_RATIO,
		0, /* no address filter */
		0, /* no event trace */
	};
	perf_write_time_conv(file->writer, &clock);
	perf_write_auxtrace_info(file->writer, AUXTRACE_INTEL_PT, info, COUNT_OF(info));
}

int trace_file_open(struct trace_file *file, const struct emulate_options *options,
		    struct hind_error *err)
{
	struct destination *destination = &file->destination;
	*file = (struct trace_file){ .snapshot_size = options->snapshot_size };
	TRY(describe_events(file, options, err));
	TRY(destination_open(options->output, false, err, destination));
	TRY(perf_writer_open(&destination->output, destination->form, file->events.list.items,
			     file->events.list.count, err, &file->writer));
	describe_machine(file->writer, options->command_line);
	TRY(syscalls_describe(&file->events, file->writer, err));
	describe_trace(file);
	return perf_writer_flush(file->writer, err);
}

int trace_file_check(const struct trace_file *file, struct hind_error *err)
{
	return file->out_of_memory ? fail_memory(err) : perf_writer_check(file->writer, err);
}

void trace_file_close(struct trace_file *file)
{
	for (size_t i = file->first_ended; i < file->ended.count; i++)
		pt_encoder_free(&file->ended.items[i].encoder);
	vec_free(&file->ended);
	perf_writer_close(file->writer);
	emulated_events_free(&file->events);
	destination_close(&file->destination);
}

struct perf_origin trace_file_origin(const struct trace_file *file, int32_t pid, int32_t tid,
				     uint64_t tsc)
{
	return (struct perf_origin){ &file->events.list.items[TRACKING_EVENT],
				     { pid, tid, .cpu = -1, .time = tsc / TICKS_PER_NS } };
}

void thread_trace_begin(struct trace_file *file, struct thread_trace *trace, int32_t pid,
			int32_t tid, uint64_t tsc)
{
	struct pt_encoder_config config = {
		.psb_period = psb_period(file),
		.tsc = true,
		.mtc = true,
		.mtc_period = MTC_PERIOD,
		.tsc_per_ctc = TSC_PER_CTC,
		.bus_ratio = BUS_RATIO,
	};
	*trace = (struct thread_trace){ .pid = pid, .tid = tid, .index = -1 };
	pt_encoder_init(&trace->encoder, &config, tsc);

	struct perf_origin origin = trace_file_origin(file, pid, tid, tsc);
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

void thread_trace_write(struct trace_file *file, struct thread_trace *trace)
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
	file->trace_size += packets->size;
	packets->size = 0;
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

void trace_file_write_ended(struct trace_file *file)
{
	for (size_t i = file->first_ended; i < file->ended.count; i++) {
		thread_trace_write(file, &file->ended.items[i]);
		pt_encoder_free(&file->ended.items[i].encoder);
	}
	file->ended.count = file->first_ended = file->ended_size = 0;
}
