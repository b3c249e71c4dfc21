#include "support/rare_trace.h"

#include <sys/mman.h>

#include "perfdata/writer.h"
#include "support/images.h"
#include "support/packets.h"
#include "support/test.h"

enum { PT_TYPE = 8, THREAD = 7, BIT_TSC = 1 << 10, NOMINAL_RATIO = 10 };

static const uint64_t ids[] = { 1, 2 };

static void assemble(const char *code)
{
	need_program("cc");
	if (!strstr(run_ok("cc -dumpmachine"), "x86_64"))
		skip_test("the assembler is not for x86-64");
	write_text("rare.s", format(".globl _start\n.type _start, @function\n_start:\n%s\n", code));
	run_ok("cc -nostdlib -static -no-pie -Wl,-Ttext=0x401000,--build-id=none -o rare rare.s");
}

static void describe_trace(struct perf_writer *writer, const struct rare_trace *trace)
{
	enum {
		TYPE,
		SHIFT,
		FACTOR,
		ZERO,
		HAS_ZERO,
		TSC,
		PER_CPU = 9,
		RATIO = 15,
		EVENT_TRACE = 17
	};
	const uint64_t info[] = {
		[TYPE] = PT_TYPE,
		[FACTOR] = 1,
		[HAS_ZERO] = true,
		[TSC] = BIT_TSC,
		[PER_CPU] = true,
		[RATIO] = NOMINAL_RATIO,
		[EVENT_TRACE] = !!(trace->config & RARE_EVENT_TRACE),
	};
	const struct perf_id_place places[] = { { ids[0], 0, 0, THREAD },
						{ ids[1], 0, 0, THREAD } };

	perf_write_string_feature(writer, FEATURE_ARCH, "x86_64");
	perf_write_cpu_counts(writer, 1, 1);
	perf_write_id_index(writer, places, trace->other.sample_type ? 2 : 1);
	perf_write_auxtrace_info(writer, AUXTRACE_INTEL_PT, info, COUNT_OF(info));
}

static void write_records(struct perf_writer *writer, const struct rare_trace *trace,
			  const struct perf_event *events)
{
	struct perf_origin origin = { .event = events,
				      .id = { .pid = THREAD, .tid = THREAD, .cpu = 0, .time = 1 } };
	AUTO_TEXT struct text packets = { 0 };
	struct perf_sample sample = trace->sample;

	perf_write_comm(
		writer, &origin,
		&(struct perf_comm){ .pid = THREAD, .tid = THREAD, .exec = true, .name = "rare" });
	perf_write_mmap(writer, &origin, MISC_USER,
			&(struct perf_mmap){ .pid = THREAD,
					     .tid = THREAD,
					     .start = 0x401000,
					     .length = 0x1000,
					     .offset = 0x1000,
					     .prot = PROT_READ | PROT_EXEC,
					     .path = scratch("rare") });
	perf_write_itrace_start(writer, &origin);

	append_packets(&packets, trace->packets);
	if (trace->other.sample_type & SAMPLE_AUX) {
		sample.aux = (const uint8_t *)packets.bytes;
		sample.aux_size = packets.size;
	} else {
		perf_write_auxtrace(writer,
				    &(struct perf_auxtrace){
					    .size = packets.size, .reference = 1, .tid = THREAD },
				    packets.bytes);
	}
	sample.event = &events[1];
	sample.misc = MISC_USER;
	sample.pid = sample.tid = THREAD;
	sample.id = ids[1];
	if (sample.time)
		perf_write_sample(writer, &sample);
}

void rare_trace_write(const struct rare_trace *trace)
{
	uint64_t who = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU |
		       (trace->anonymous ? 0 : SAMPLE_IDENTIFIER);
	struct perf_event events[] = {
		{ .attr = { .type = PT_TYPE, .config = BIT_TSC | trace->config },
		  .name = "intel_pt//u",
		  .ids = &ids[0],
		  .id_count = 1 },
		{ .attr = trace->other, .name = "other", .ids = &ids[1], .id_count = 1 },
	};
	for (size_t i = 0; i < COUNT_OF(events); i++) {
		events[i].attr.sample_type |= who;
		events[i].attr.sample_id_all = events[i].attr.exclude_hv = true;
		events[i].attr.exclude_kernel = !trace->traces_kernel;
	}
	assemble(trace->code);

	struct hind_error err;
	AUTO(output_close) struct output output = { 0 };
	AUTO_PERF_WRITER struct perf_writer *writer = NULL;
	assert_ok(output_create(scratch("perf.data"), &err, &output), &err);
	assert_ok(perf_writer_open(&output, trace->pipe ? PERF_FORM_PIPE : PERF_FORM_FILE, events,
				   trace->other.sample_type ? 2 : 1, &err, &writer),
		  &err);
	describe_trace(writer, trace);
	write_records(writer, trace, events);
	assert_ok(perf_writer_finish(writer, &err), &err);
	assert_ok(output_commit(&output, &err), &err);
}
