/* Writes the PT recording of a made-up machine with any number of CPUs, threads, mappings and
 * context switches, and prints what ran in it.
 *
 * Each thread starts in f0. That calls itself --depth times, and then f1 in any of its process's
 * mappings. Function n calls 2n or 2n + 1, or returns, at random. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/options.h"
#include "base/table.h"
#include "crowd_program.h"
#include "perfdata/writer.h"
#include "pt/encoder.h"

enum {
	FIRST_TID = 1000,
	BOOT_TIME = 1000000000, /* a tick is a nanosecond */
	KERNEL_TICKS = 1000,
	STEP_TICKS = 4,
	PSB_PERIOD = 4096,
	PT_PMU_TYPE = 8,
	SWITCHES_CPU_WIDE = 3,
};

#define FIRST_MAPPING UINT64_C(0x7f0000000000)

struct settings {
	const char *output;
	uint64_t cpus, threads, processes, mappings, switches, steps, depth;
	bool no_rounds;
};

#define NUMBER(field)                                                                 \
	{                                                                             \
		0, #field, "N", option_number, offsetof(struct settings, field), NULL \
	}
static const struct option_spec options[] = {
	{ 'o', "output", "FILE", option_string, offsetof(struct settings, output), NULL },
	{ 0, "no-rounds", NULL, option_flag, offsetof(struct settings, no_rounds), NULL },
	NUMBER(cpus),
	NUMBER(threads),
	NUMBER(processes),
	NUMBER(mappings),
	NUMBER(switches),
	NUMBER(steps), /* calls and returns in a time slice */
	NUMBER(depth),
	{ 0 },
};

struct process {
	uint64_t mapped;
	uint64_t callable; /* those from earlier rounds, which no CPU can be ahead of */
};

struct thread {
	int32_t pid, tid;
	struct process *process;
	uint64_t recursion;
	unsigned function;
	uint64_t mapping; /* of every function but f0 */
};

struct crowd {
	struct settings settings;
	char program[PATH_MAX];
	struct perf_event event;
	struct perf_writer *writer;
	struct pt_encoder *cpus;
	uint64_t *written; /* of each CPU's trace */
	struct process *processes;
	struct thread *threads;
	uint64_t slices, mappings, dice;
	uint64_t instructions, calls;
};

static struct perf_origin origin_of(const struct crowd *crowd, const struct thread *thread,
				    uint64_t cpu, uint64_t time)
{
	return (struct perf_origin){
		.event = &crowd->event,
		.id = { .pid = thread->pid, .tid = thread->tid, .cpu = (int32_t)cpu, .time = time }
	};
}

static uint64_t roll(struct crowd *crowd)
{
	crowd->dice++;
	return hash_pair(hash_pair(crowd->dice, 1), 2) >> 8;
}

static uint64_t mapping_start(uint64_t mapping)
{
	return FIRST_MAPPING + 2 * mapping * CROWD_MAPPING_SIZE;
}

static uint64_t address_of(const struct thread *thread)
{
	return mapping_start(thread->function ? thread->mapping : 0) +
	       crowd_function_offset(thread->function);
}

/* Every other mapping is of a file of its own, which is absent and never runs. */
static void add_mapping(struct crowd *crowd, struct thread *thread,
			const struct perf_origin *origin)
{
	uint64_t mapping = thread->process->mapped++;
	char absent[64];

	snprintf(absent, sizeof(absent), "/absent/lib%" PRIu64 ".so", crowd->mappings++);
	perf_write_mmap(crowd->writer, origin, MISC_USER,
			&(struct perf_mmap){ .pid = thread->pid,
					     .tid = thread->tid,
					     .start = mapping_start(mapping),
					     .length = CROWD_MAPPING_SIZE,
					     .prot = PROT_READ | PROT_EXEC,
					     .executable = true,
					     .path = mapping % 2 ? absent : crowd->program });
}

static void start_threads(struct crowd *crowd)
{
	for (uint64_t i = 0; i < crowd->settings.threads; i++) {
		uint64_t leader = i % crowd->settings.processes;
		struct thread *thread = &crowd->threads[i];
		*thread = (struct thread){ .pid = FIRST_TID + (int32_t)leader,
					   .tid = FIRST_TID + (int32_t)i,
					   .process = &crowd->processes[leader] };
		struct perf_origin origin = origin_of(crowd, thread, 0, BOOT_TIME / 2 + i);

		if (i == leader) {
			perf_write_comm(crowd->writer, &origin,
					&(struct perf_comm){ .pid = thread->pid,
							     .tid = thread->tid,
							     .exec = true,
							     .name = "crowd" });
			add_mapping(crowd, thread, &origin);
		} else {
			perf_write_task(crowd->writer, &origin, RECORD_FORK,
					&(struct perf_task){ .pid = thread->pid,
							     .parent_pid = thread->pid,
							     .tid = thread->tid,
							     .parent_tid = thread->pid,
							     .time = origin.id.time });
		}
	}
}

static void call(struct crowd *crowd, struct thread *thread, struct pt_encoder *cpu,
		 unsigned callee)
{
	pt_encode_conditional(cpu, false);
	pt_encode_call(cpu, address_of(thread) + CROWD_AFTER_CALL);
	thread->recursion += !callee;
	thread->function = callee;
	if (callee == 1)
		thread->mapping = roll(crowd) % thread->process->callable & ~UINT64_C(1);
	pt_encode_indirect(cpu, address_of(thread));
	crowd->instructions += 3;
	crowd->calls++;
}

static void leave(struct crowd *crowd, struct thread *thread, struct pt_encoder *cpu)
{
	pt_encode_conditional(cpu, true);
	thread->recursion -= !thread->function;
	thread->function /= 2;
	pt_encode_return(cpu, address_of(thread) + CROWD_AFTER_CALL);
	crowd->instructions += 4;
}

/* From the start of a function to the start of one. The recursion ends in the last quarter. */
static void step(struct crowd *crowd, struct thread *thread, struct pt_encoder *cpu)
{
	uint64_t depth =
		4 * crowd->slices < 3 * crowd->settings.switches ? crowd->settings.depth : 0;
	uint64_t choice = roll(crowd) % 4;

	if (!thread->function && thread->recursion <= depth)
		call(crowd, thread, cpu, thread->recursion == depth);
	else if (thread->function && 2 * thread->function < CROWD_FUNCTIONS && choice < 2)
		call(crowd, thread, cpu, 2 * thread->function + choice);
	else
		leave(crowd, thread, cpu);
}

static void write_switch(struct crowd *crowd, const struct thread *thread, uint64_t cpu,
			 uint64_t time, bool out)
{
	struct perf_origin origin = origin_of(crowd, thread, cpu, time);
	perf_write_switch(crowd->writer, &origin, RECORD_SWITCH_CPU_WIDE,
			  &(struct perf_switch){ .out = out });
}

static uint64_t slice_ticks(const struct settings *settings)
{
	return 3 * (uint64_t)KERNEL_TICKS + settings->steps * STEP_TICKS;
}

static void run_slice(struct crowd *crowd, struct thread *thread, uint64_t number, uint64_t start)
{
	const struct settings *settings = &crowd->settings;
	struct pt_encoder *cpu = &crowd->cpus[number];
	struct perf_origin origin = origin_of(crowd, thread, number, start + 1);

	write_switch(crowd, thread, number, start, false);
	crowd->slices++;
	while (crowd->mappings * settings->switches < crowd->slices * settings->mappings)
		add_mapping(crowd, thread, &origin);

	pt_encode_timestamp(cpu, start + KERNEL_TICKS);
	pt_encode_enable(cpu, address_of(thread));
	for (uint64_t i = 0; i < settings->steps; i++) {
		step(crowd, thread, cpu);
		pt_encode_elapse(cpu, STEP_TICKS);
		if (pt_encoder_psb_due(cpu))
			pt_encode_psb(cpu, address_of(thread));
	}
	pt_encode_interrupt(cpu, address_of(thread));
	write_switch(crowd, thread, number, cpu->now + KERNEL_TICKS, true);
}

static int write_trace(struct crowd *crowd, uint64_t number, struct hind_error *err)
{
	struct pt_encoder *cpu = &crowd->cpus[number];
	struct perf_auxtrace record = { .size = cpu->out.size,
					.offset = crowd->written[number],
					.reference = cpu->now,
					.idx = (int32_t)number,
					.tid = -1,
					.cpu = (int32_t)number };
	if (cpu->out.failed)
		return fail_memory(err);
	if (record.size)
		perf_write_auxtrace(crowd->writer, &record, cpu->out.bytes);
	crowd->written[number] += align_up(record.size, 8);
	cpu->out.size = 0;
	return perf_writer_check(crowd->writer, err);
}

/* Each thread runs once. As in a real recording, all of one CPU's records come before the next
 * CPU's, although their times overlap. */
static int run_round(struct crowd *crowd, uint64_t round, struct hind_error *err)
{
	const struct settings *settings = &crowd->settings;
	uint64_t per_cpu = (settings->threads + settings->cpus - 1) / settings->cpus;
	uint64_t first = roll(crowd);

	for (uint64_t i = 0; i < settings->processes; i++)
		crowd->processes[i].callable = crowd->processes[i].mapped;
	for (uint64_t cpu = 0; cpu < settings->cpus; cpu++) {
		for (uint64_t slice = 0; slice < per_cpu; slice++) {
			uint64_t place = slice * settings->cpus + cpu;
			if (place < settings->threads && crowd->slices < settings->switches)
				run_slice(crowd,
					  &crowd->threads[(first + place) % settings->threads], cpu,
					  BOOT_TIME + cpu +
						  (round * per_cpu + slice) *
							  slice_ticks(settings));
		}
		TRY(write_trace(crowd, cpu, err));
	}
	if (!settings->no_rounds)
		perf_write_finished_round(crowd->writer);
	return 0;
}

static int start_recording(struct crowd *crowd, struct output *output, struct hind_error *err)
{
	static const uint64_t id = 1;
	static const uint64_t info[] = {
		PT_PMU_TYPE,
		0,    /* the clock's shift, */
		1,    /* factor */
		0,    /* and zero, */
		true, /* which is valid */
		CONFIG_TSC,
		CONFIG_NO_RETURN_COMPRESSION,
		SWITCHES_CPU_WIDE,
		false, /* no snapshots */
		true,  /* a buffer for each CPU */
	};
	struct perf_attr attr = {
		.type = PT_PMU_TYPE,
		.config = CONFIG_TSC,
		.sample_type =
			SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU,
		.sample_id_all = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.context_switch = true,
	};
	crowd->event = (struct perf_event){
		.attr = attr, .name = "intel_pt//u", .ids = &id, .id_count = 1
	};

	TRY(perf_writer_open(output, PERF_FORM_FILE, &crowd->event, 1, err, &crowd->writer));
	perf_write_string_feature(crowd->writer, FEATURE_ARCH, "x86_64");
	perf_write_cpu_counts(crowd->writer, crowd->settings.cpus, crowd->settings.cpus);
	perf_write_auxtrace_info(crowd->writer, AUXTRACE_INTEL_PT, info, COUNT_OF(info));
	return 0;
}

static int write_program(struct crowd *crowd, struct hind_error *err)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s.so", crowd->settings.output);
	TRY(crowd_program_write(path, err));
	if (!realpath(path, crowd->program))
		return fail(err, HIND_ERR_ARGUMENT, "%s has no full path", path);
	return 0;
}

static int run(struct crowd *crowd, struct hind_error *err)
{
	const struct settings *settings = &crowd->settings;
	struct pt_encoder_config config = { .psb_period = PSB_PERIOD, .tsc = true };

	crowd->cpus = calloc(settings->cpus, sizeof(*crowd->cpus));
	crowd->written = calloc(settings->cpus, sizeof(*crowd->written));
	crowd->processes = calloc(settings->processes, sizeof(*crowd->processes));
	crowd->threads = calloc(settings->threads, sizeof(*crowd->threads));
	if (!crowd->cpus || !crowd->written || !crowd->processes || !crowd->threads)
		return fail_memory(err);
	for (uint64_t i = 0; i < settings->cpus; i++)
		pt_encoder_init(&crowd->cpus[i], &config, BOOT_TIME);

	AUTO(output_close) struct output output = { .fd = -1 };
	TRY(write_program(crowd, err));
	TRY(output_create(settings->output, err, &output));
	TRY(start_recording(crowd, &output, err));
	start_threads(crowd);
	for (uint64_t round = 0; crowd->slices < settings->switches; round++)
		TRY(run_round(crowd, round, err));
	TRY(perf_writer_finish(crowd->writer, err));
	return output_commit(&output, err);
}

static void crowd_free(struct crowd *crowd)
{
	for (uint64_t i = 0; crowd->cpus && i < crowd->settings.cpus; i++)
		pt_encoder_free(&crowd->cpus[i]);
	perf_writer_close(crowd->writer);
	free(crowd->cpus);
	free(crowd->written);
	free(crowd->processes);
	free(crowd->threads);
}

static int read_settings(char **arguments, struct settings *settings, struct hind_error *err)
{
	const struct option_group groups[] = { { .options = options }, { 0 } };
	struct command_line line;

	*settings = (struct settings){
		.cpus = 1, .threads = 1, .processes = 1, .switches = 100, .steps = 20
	};
	TRY(options_parse(groups, false, arguments, settings, err, &line));
	if (!settings->output || line.words[0] || !settings->cpus || !settings->processes ||
	    settings->threads < settings->processes)
		return fail(err, HIND_ERR_ARGUMENT,
			    "give -o FILE, and any of --cpus, --threads, --processes, --mappings, "
			    "--switches, --steps, --depth and --no-rounds");
	return 0;
}

int main(int count, char **arguments)
{
	AUTO(crowd_free) struct crowd crowd = { 0 };
	struct hind_error err;

	if (!count || read_settings(arguments + 1, &crowd.settings, &err) < 0 ||
	    run(&crowd, &err) < 0) {
		fprintf(stderr, "crowd: %s\n", count ? err.message : "no arguments");
		return 1;
	}
	printf("%" PRIu64 " instructions, %" PRIu64 " calls\n", crowd.instructions, crowd.calls);
	return 0;
}
