#include "record/software/trace.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "record/plan/plan.h"
#include "record/software/backlog.h"
#include "record/software/snapshots.h"
#include "recording/recording.h"

#define PROCESSOR_ID "GenuineIntel,6,106,6"

enum {
	PT_PMU_TYPE = 8,
	SMALLEST_PSB_PERIOD = 2 << 10, /* that an event's config can state */
	PSB_PERIOD = 16 << 10,
	PSBS_PER_SNAPSHOT = 8,
	WRITE_SIZE = 256 << 10,
};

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

	const char *name = "intel_pt//u";
	if (file->is_of_machine) {
		name = "intel_pt//";
		pt.exclude_kernel = 0;
		pt.sample_type = tracking.sample_type = switches.sample_type;
		tracking.context_switch = tracking.ksymbol = tracking.text_poke = 1;
		tracking.build_id = 0;
	}

	if (!vec_push(&file->events.list,
		      (struct perf_event){
			      .attr = pt, .name = name, .ids = &ids[PT_EVENT], .id_count = 1 }) ||
	    !vec_push(&file->events.list, (struct perf_event){ .attr = tracking,
							       .name = "dummy:u",
							       .ids = &ids[TRACKING_EVENT],
							       .id_count = 1 }))
		return fail_memory(err);
	if (file->processor.has_switches &&
	    !vec_push(&file->events.list, (struct perf_event){ .attr = switches,
							       .name = "dummy:u",
							       .ids = &ids[SWITCH_EVENT],
							       .id_count = 1 }))
		return fail_memory(err);
	for (size_t i = 0; !file->is_of_machine && i < options->event_count; i++)
		TRY(syscalls_add_events(&file->events, options->events[i], err));
	return 0;
}

static void describe_machine(const struct trace_file *file, const char *release)
{
	struct perf_writer *writer = file->writer;
	static const struct perf_pmu pmus[] = { { "software", EVENT_SOFTWARE },
						{ "intel_pt", PT_PMU_TYPE } };
	struct utsname host;
	if (!uname(&host)) {
		perf_write_string_feature(writer, FEATURE_HOSTNAME, host.nodename);
		perf_write_string_feature(writer, FEATURE_OSRELEASE,
					  release ? release : host.release);
	}
	perf_write_string_feature(writer, FEATURE_VERSION, "hindtrace " HIND_VERSION);
	perf_write_string_feature(writer, FEATURE_ARCH, "x86_64");
	if (file->is_of_machine)
		perf_write_cpu_counts(writer, 1, 1);
	else
		perf_write_cpu_counts(writer, sysconf(_SC_NPROCESSORS_CONF),
				      sysconf(_SC_NPROCESSORS_ONLN));
	perf_write_string_feature(writer, FEATURE_CPUDESC, file->processor.description);
	perf_write_string_feature(writer, FEATURE_CPUID, PROCESSOR_ID);
	perf_write_command_line(writer, file->options->command_line);
	perf_write_pmus(writer, pmus, COUNT_OF(pmus));
}

static void describe_trace(struct trace_file *file)
{
	struct perf_time_conv clock = processor_clock(&file->processor);
	uint64_t info[] = {
		PT_PMU_TYPE,
		clock.shift,
		clock.mult,
		clock.zero,
		clock.cap_user_time_zero,
		CONFIG_TSC,
		CONFIG_NO_RETURN_COMPRESSION,
		file->is_of_machine ? SWITCHES_OF_CPUS : SWITCHES_NONE,
		file->snapshot_size != 0,
		file->is_of_machine, /* a buffer for each CPU, not for each thread */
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

static struct trace_file new_file(struct trace_file *place, const struct software_options *options,
				  const struct software_processor *processor,
				  struct software_result *result)
{
	return (struct trace_file){ .code = { .recording = &place->destination,
					      .path = result->code_path },
				    .processor = *processor,
				    .options = options,
				    .result = result,
				    .snapshot_size = options->snapshot_size };
}

int trace_file_start(struct trace_file *file, const char *release, struct hind_error *err)
{
	struct destination *destination = &file->destination;
	TRY(perf_writer_open(&destination->output, destination->form, file->events.list.items,
			     file->events.list.count, err, &file->writer));
	perf_writer_compress(file->writer, file->options->compression_level);
	if (!file->options->no_build_ids)
		file->build_ids = (struct build_ids){ .writer = file->writer,
						      .cache_folder = file->options->build_id_cache,
						      .copies_files = true };
	describe_machine(file, release);
	if (!file->is_of_machine)
		TRY(syscalls_describe(&file->events, file->writer, err));
	describe_trace(file);
	return perf_writer_flush(file->writer, err);
}

int trace_file_open(struct trace_file *file, const struct software_options *options,
		    const struct software_processor *processor, struct software_result *result,
		    struct hind_error *err)
{
	*file = new_file(file, options, processor, result);
	TRY(describe_events(file, err));
	if (file->snapshot_size)
		TRY(snapshots_open(file, err));
	TRY(destination_open(options->output, false, err, &file->destination));
	return trace_file_start(file, NULL, err);
}

int trace_file_open_for_machine(struct trace_file *file, const struct software_options *options,
				const struct software_processor *processor,
				struct software_result *result, struct hind_error *err)
{
	*file = new_file(file, options, processor, result);
	file->is_of_machine = true;
	TRY(describe_events(file, err));
	return destination_open(options->output, true, err, &file->destination);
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

/* The trace of such a program just ends, so nothing else would tell a reader. */
static void note_untraced_programs(struct trace_file *file)
{
	char description[256];

	if (!file->result->untraced_count && !file->result->untraced_threads)
		return;
	snprintf(description, sizeof(description), "%s" PARTLY_UNTRACED,
		 file->processor.description);
	perf_write_string_feature(file->writer, FEATURE_CPUDESC, description);
}

int trace_file_finish(struct trace_file *file, struct hind_error *err)
{
	if (file->snapshots)
		snapshots_write_held(file);
	note_untraced_programs(file);
	deaths_write(file);
	int status = perf_writer_finish(file->writer, err);
	build_ids_finish(&file->build_ids, &file->result->cache_error);
	return status ? status : trace_file_check(file, err);
}

void trace_file_close(struct trace_file *file)
{
	snapshots_close(file);
	deaths_free(&file->deaths);
	build_ids_free(&file->build_ids);
	perf_writer_close(file->writer);
	software_events_free(&file->events);
	code_file_close(&file->code);
	destination_close(&file->destination);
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

	struct sideband start = { .type = RECORD_ITRACE_START, .pid = pid, .tid = tid, .tsc = tsc };
	if (file->backlog)
		trace->held = backlog_begin_trace(file->backlog, &start);
	else
		sideband_write(file, &start);
}

void trace_file_write_packets(struct trace_file *file, int32_t *index, struct perf_auxtrace *record,
			      const void *packets)
{
	if (*index < 0)
		*index = file->trace_count++;
	record->idx = *index;
	perf_write_auxtrace(file->writer, record, packets);
	file->result->trace_size += record->size;
}

void thread_trace_write_now(struct trace_file *file, struct thread_trace *trace)
{
	struct text *packets = &trace->encoder.out;
	if (!packets->size)
		return;
	struct perf_auxtrace record = {
		.size = packets->size,
		.offset = trace->offset,
		.reference = trace->encoder.now,
		.tid = file->is_of_machine ? -1 : trace->tid,
		.cpu = trace_file_cpu(file),
	};
	trace_file_write_packets(file, &trace->index, &record, packets->bytes);
	trace->offset += align_up(packets->size, 8);
	packets->size = 0;
}

void thread_trace_write(struct trace_file *file, struct thread_trace *trace)
{
	file->out_of_memory |= trace->encoder.out.failed;
	if (!file->snapshot_size)
		thread_trace_write_now(file, trace);
}

void thread_trace_bound(struct trace_file *file, struct thread_trace *trace)
{
	file->out_of_memory |= trace->encoder.out.failed;
	if (trace->held)
		snapshots_bound(file, trace);
	else if (trace->encoder.out.size >= WRITE_SIZE)
		thread_trace_write(file, trace);
}

void thread_trace_idle(struct trace_file *file, struct thread_trace *trace, uint64_t tsc)
{
	if (trace->held)
		snapshots_idle(file, trace, tsc);
}

void thread_trace_end(struct trace_file *file, struct thread_trace *trace)
{
	thread_trace_write(file, trace);
	if (trace->held)
		snapshots_end_thread(file, trace);
	trace->held = NULL;
	pt_encoder_free(&trace->encoder);
}
