#include "support/machine.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/table.h"
#include "support/story.h"

enum {
	FIRST_TID = 100,
	BOOT_TIME = 1000000000,
	KERNEL_TICKS = 1000, /* between any two things that happen outside user code */
	TSC_PER_CTC = 64,
	MTC_PERIOD = 3,
	BUS_RATIO = 10,
	PT_PMU_TYPE = 8,
};

enum {
	BIT_CYC = 1 << 1,
	BIT_POWER_EVENTS = 1 << 4,
	BIT_MTC = 1 << 9,
	BIT_TSC = 1 << 10,
	BIT_NO_RETURN_COMPRESSION = 1 << 11,
	MTC_PERIOD_SHIFT = 14,
};

static void describe_events(struct machine *machine)
{
	static const uint64_t ids[] = { 1, 2 };
	const struct machine_options *options = &machine->options;
	struct perf_attr pt = {
		.type = PT_PMU_TYPE,
		.config = BIT_TSC | BIT_MTC | MTC_PERIOD << MTC_PERIOD_SHIFT |
			  (options->cyc ? BIT_CYC : 0) |
			  (options->power_events ? BIT_POWER_EVENTS : 0) |
			  (options->no_return_compression ? BIT_NO_RETURN_COMPRESSION : 0),
		.sample_type =
			SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU,
		.sample_id_all = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.context_switch = options->switches != SWITCHES_SAMPLED,
	};
	struct perf_attr switches = { .type = EVENT_TRACEPOINT,
				      .config = 300,
				      .sample_type = pt.sample_type | SAMPLE_RAW,
				      .sample_id_all = true };

	machine->events[0] = (struct perf_event){
		.attr = pt, .name = "intel_pt//u", .ids = &ids[0], .id_count = 1
	};
	machine->events[1] = (struct perf_event){
		.attr = switches, .name = "sched:sched_switch", .ids = &ids[1], .id_count = 1
	};
}

static void describe_trace(struct machine *machine)
{
	static const uint64_t switch_kinds[] = {
		[SWITCHES_SAMPLED] = 1, [SWITCHES_PER_TASK] = 2, [SWITCHES_CPU_WIDE] = 3
	};
	const uint64_t info[] = {
		PT_PMU_TYPE,
		0,    /* the clock's shift, */
		1,    /* factor */
		0,    /* and zero, */
		true, /* which is valid */
		BIT_TSC,
		BIT_NO_RETURN_COMPRESSION,
		switch_kinds[machine->options.switches],
		machine->options.snapshots,
		true, /* a buffer for each CPU */
		BIT_MTC,
		0xf << MTC_PERIOD_SHIFT,
		TSC_PER_CTC,
		1,
		BIT_CYC,
		BUS_RATIO,
	};
	perf_write_auxtrace_info(machine->writer, AUXTRACE_INTEL_PT, info, COUNT_OF(info));
}

void machine_begin(struct machine *machine, struct machine_options options)
{
	bool samples_switches = options.switches == SWITCHES_SAMPLED;
	struct hind_error err;

	options.cpus += !options.cpus;
	*machine = (struct machine){ .options = options,
				     .cpus = calloc(options.cpus, sizeof(*machine->cpus)),
				     .walkers = calloc(MOST_WALKERS, sizeof(*machine->walkers)) };
	if (!machine->cpus || !machine->walkers)
		fail_test("out of memory");
	struct pt_encoder_config config = {
		.psb_period = options.psb_period ? options.psb_period : 2048,
		.tsc = true,
		.mtc = true,
		.cyc = options.cyc,
		.mtc_period = MTC_PERIOD,
		.tsc_per_ctc = TSC_PER_CTC,
		.bus_ratio = BUS_RATIO,
		.no_return_compression = options.no_return_compression,
	};
	for (unsigned i = 0; i < options.cpus; i++)
		pt_encoder_init(&machine->cpus[i].encoder, &config, BOOT_TIME);

	describe_events(machine);
	assert_ok(output_create(scratch("perf.data"), &err, &machine->output), &err);
	assert_ok(perf_writer_open(&machine->output, options.pipe ? PERF_FORM_PIPE : PERF_FORM_FILE,
				   machine->events, 1 + samples_switches, &err, &machine->writer),
		  &err);
	perf_write_string_feature(machine->writer, FEATURE_ARCH, "x86_64");
	perf_write_cpu_counts(machine->writer, options.cpus, options.cpus);
	if (samples_switches)
		write_sched_switch_format(machine->writer);
	describe_trace(machine);
}

void machine_end(struct machine *machine)
{
	struct hind_error err;
	assert_ok(perf_writer_finish(machine->writer, &err), &err);
	assert_ok(output_commit(&machine->output, &err), &err);
}

void machine_free(struct machine *machine)
{
	for (unsigned i = 0; i < machine->options.cpus; i++)
		pt_encoder_free(&machine->cpus[i].encoder);
	for (size_t i = 0; i < machine->walker_count; i++)
		text_free(&machine->walkers[i].path);
	free(machine->cpus);
	free(machine->walkers);
	perf_writer_close(machine->writer);
	output_close(&machine->output);
}

struct perf_origin machine_origin(const struct machine *machine, unsigned cpu,
				  const struct walker *walker)
{
	return (struct perf_origin){
		.event = &machine->events[0],
		.id = { .pid = walker->pid, .tid = walker->tid, .cpu = cpu, .time = walker->now },
	};
}

static struct walker *add_walker(struct machine *machine)
{
	assert_true(machine->walker_count < MOST_WALKERS);
	struct walker *walker = &machine->walkers[machine->walker_count];
	walker->pid = walker->tid = FIRST_TID + machine->walker_count++;
	walker->base = PROGRAM_LINKED_AT;
	walker->now = BOOT_TIME;
	return walker;
}

struct walker *machine_spawn(struct machine *machine, const char *comm,
			     const struct program *program)
{
	struct walker *walker = add_walker(machine);
	machine_exec(machine, walker, comm, program);
	return walker;
}

struct walker *machine_fork(struct machine *machine, const struct walker *parent, bool as_thread)
{
	struct walker *child = add_walker(machine);
	child->pid = as_thread ? parent->pid : child->tid;
	child->program = parent->program;
	child->base = parent->base;
	child->block = parent->block;
	child->now = parent->now;

	struct perf_origin origin = machine_origin(machine, 0, parent);
	perf_write_task(machine->writer, &origin, RECORD_FORK,
			&(struct perf_task){ .pid = child->pid,
					     .parent_pid = parent->pid,
					     .tid = child->tid,
					     .parent_tid = parent->tid,
					     .time = parent->now });
	return child;
}

void machine_exec(struct machine *machine, struct walker *walker, const char *comm,
		  const struct program *program)
{
	walker->now += KERNEL_TICKS;
	struct perf_origin origin = machine_origin(machine, 0, walker);
	perf_write_comm(
		machine->writer, &origin,
		&(struct perf_comm){
			.pid = walker->pid, .tid = walker->tid, .exec = true, .name = comm });
	machine_map(machine, walker, program);
}

void machine_map(struct machine *machine, struct walker *walker, const struct program *program)
{
	struct perf_mmap map = { .pid = walker->pid,
				 .tid = walker->tid,
				 .start = walker->base,
				 .length = PROGRAM_SIZE,
				 .build_id.size = sizeof(program->build_id),
				 .prot = PROT_READ | PROT_EXEC,
				 .executable = true,
				 .path = program->path };
	memcpy(map.build_id.bytes, program->build_id, sizeof(program->build_id));

	walker->now += KERNEL_TICKS;
	walker->program = program;
	walker->block = walker->depth = 0;
	struct perf_origin origin = machine_origin(machine, 0, walker);
	perf_write_mmap(machine->writer, &origin, MISC_USER, &map);
}

static void write_switch(struct machine *machine, unsigned cpu, const struct walker *walker,
			 bool in)
{
	struct perf_origin origin = machine_origin(machine, cpu, walker);
	bool cpu_wide = machine->options.switches == SWITCHES_CPU_WIDE;

	if (machine->options.switches != SWITCHES_SAMPLED) {
		perf_write_switch(machine->writer, &origin,
				  cpu_wide ? RECORD_SWITCH_CPU_WIDE : RECORD_SWITCH,
				  &(struct perf_switch){ .out = !in });
		return;
	}
	/* The other thread is the idle one. */
	int32_t fields[3] = { [2] = in ? walker->tid : 0 };
	perf_write_sample(machine->writer, &(struct perf_sample){ .event = &machine->events[1],
								  .id = machine->events[1].ids[0],
								  .pid = in ? 0 : walker->pid,
								  .tid = in ? 0 : walker->tid,
								  .cpu = cpu,
								  .time = walker->now,
								  .raw = (const uint8_t *)fields,
								  .raw_size = sizeof(fields) });
}

static uint64_t address_of(const struct walker *walker, uint32_t block)
{
	return walker->base + walker->program->blocks[block].first;
}

uint64_t branch_number(uint64_t from, uint64_t to)
{
	return hash_pair(from, to);
}

static void take_branch(struct walker *walker, uint32_t target)
{
	uint64_t from = walker->base + walker->program->blocks[walker->block].last;
	uint64_t to = address_of(walker, target);

	walker->block = target;
	walker->branches++;
	walker->branch_sum += branch_number(from, to);
	text_printf(&walker->path, "%" PRIx64 " %" PRIx64 "\n", from, to);
}

static void push_return(struct walker *walker, struct pt_encoder *encoder)
{
	walker->returns[walker->depth++ % WALKER_STACK_SIZE] = walker->block + 1;
	pt_encode_call(encoder, address_of(walker, walker->block + 1));
}

static void run_block(struct walker *walker, struct pt_encoder *encoder, uint64_t *seed)
{
	const struct program_block *block = &walker->program->blocks[walker->block];
	uint32_t anywhere = random_below(seed, PROGRAM_BLOCKS);
	bool coin = random_next(seed) & 1;

	walker->instructions += block->instructions;
	pt_encode_elapse(encoder, 2 * (uint64_t)block->instructions);
	if (block->ending == ENDS_CALL || block->ending == ENDS_INDIRECT_CALL)
		push_return(walker, encoder);

	switch (block->ending) {
	case ENDS_CONDITIONAL:
		pt_encode_conditional(encoder, coin);
		if (coin)
			take_branch(walker, block->target);
		else
			walker->block++;
		break;
	case ENDS_JUMP:
	case ENDS_CALL:
		take_branch(walker, block->target);
		break;
	case ENDS_INDIRECT_JUMP:
	case ENDS_INDIRECT_CALL:
		take_branch(walker, anywhere);
		pt_encode_indirect(encoder, address_of(walker, anywhere));
		break;
	case ENDS_RETURN:
		/* Now and then it goes astray, as after a longjmp. */
		take_branch(walker, walker->depth && anywhere % 16
					    ? walker->returns[--walker->depth % WALKER_STACK_SIZE]
					    : anywhere);
		pt_encode_return(encoder, address_of(walker, walker->block));
		break;
	case ENDS_SYSCALL:
		pt_encode_disable(encoder);
		pt_encode_elapse(encoder, KERNEL_TICKS);
		pt_encode_enable(encoder, address_of(walker, ++walker->block));
		break;
	}
}

void machine_run(struct machine *machine, unsigned cpu, struct walker *walker, unsigned blocks)
{
	struct pt_encoder *encoder = &machine->cpus[cpu].encoder;

	walker->now = max_u64(walker->now, encoder->now + KERNEL_TICKS) + KERNEL_TICKS;
	write_switch(machine, cpu, walker, true);
	pt_encode_timestamp(encoder, walker->now + KERNEL_TICKS);
	pt_encode_enable(encoder, address_of(walker, walker->block));
	while (blocks--) {
		run_block(walker, encoder, &machine->options.seed);
		if (pt_encoder_psb_due(encoder))
			pt_encode_psb(encoder, address_of(walker, walker->block));
	}
	pt_encode_interrupt(encoder, address_of(walker, walker->block));
	walker->now = encoder->now + KERNEL_TICKS;
	write_switch(machine, cpu, walker, false);
}

struct walker *machine_begin_walk(struct machine *machine, struct machine_options options,
				  unsigned blocks)
{
	machine_begin(machine, options);
	program_write("program", options.seed, &machine->program);
	struct walker *walker = machine_spawn(machine, "walker", &machine->program);
	machine_run(machine, 0, walker, blocks);
	return walker;
}

void machine_save(struct machine *machine, unsigned cpu, size_t from, size_t to)
{
	const struct pt_encoder *encoder = &machine->cpus[cpu].encoder;
	struct perf_auxtrace record = { .size = to - from,
					.offset = from,
					.reference = encoder->now,
					.idx = cpu,
					.tid = -1,
					.cpu = cpu };

	assert_true(from <= to && to <= encoder->out.size);
	perf_write_auxtrace(machine->writer, &record, encoder->out.bytes + from);
	machine->cpus[cpu].saved = to;
}

void machine_save_and_end(struct machine *machine)
{
	for (unsigned i = 0; i < machine->options.cpus; i++) {
		const struct machine_cpu *cpu = &machine->cpus[i];
		if (cpu->saved < cpu->encoder.out.size)
			machine_save(machine, i, cpu->saved, cpu->encoder.out.size);
	}
	machine_end(machine);
}

const char *script_path_expecting(int status, const char *arguments)
{
	return run_expecting(status,
			     "hindtrace script --itrace=b -F hw:ip,addr %s | "
			     "awk '$2 == \"=>\" && $1 != \"0\" && $3 != \"0\" { print $1, $3 }'",
			     arguments)
		.out;
}

const char *script_path(const char *arguments)
{
	return script_path_expecting(0, arguments);
}

void machine_expect_decoded(struct machine *machine)
{
	const char *info = run_ok("hindtrace info --json");

	assert_contains(info, "\"gaps\": 0,");
	for (size_t i = 0; i < machine->walker_count; i++) {
		struct walker *walker = &machine->walkers[i];
		const char *row =
			strstr(info, format("\"pid\": %d, \"tid\": %d,", walker->pid, walker->tid));
		if (!row)
			fail_test("no thread %d in:\n%s", walker->tid, info);
		assert_contains(format("%.*s", (int)strcspn(row, "\n"), row),
				format("\"instructions\": %" PRIu64 ", \"branches\": %" PRIu64 ",",
				       walker->instructions, walker->branches));
		assert_same_lines(script_path(format("--tid %d", walker->tid)),
				  text_terminated(&walker->path));
	}
}
