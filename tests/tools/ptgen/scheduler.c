#include "scheduler.h"

#include <err.h>
#include <limits.h>
#include <string.h>

#include "blocks.h"
#include "options.h"
#include "perf_file.h"
#include "records.h"

/* Between the steps of a switch, so that no two records have the same time. */
enum { STEP_TICKS = 200, TICKS_PER_US = BUS_RATIO * 100 };

static struct guest_thread *threads[TRUTH_MAX_THREADS], *last_cloner;
static struct trace_unit *units[TRUTH_MAX_THREADS];
static int unit_count;
/* No thread runs before its creation, the mapping of its code, or the futex call that wakes it. */
static uint64_t clone_time = 0x1234500000000, map_time, wake_time;
static struct byte_buffer image_list;

static uint64_t later(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static struct trace_unit *new_unit(int cpu, int tid)
{
	struct trace_unit *unit = zeroed(sizeof(*unit));

	*unit = (struct trace_unit){
		.index = unit_count, .cpu = cpu, .tid = tid, .next_mtc = UINT64_MAX
	};
	units[unit_count++] = unit;
	return unit;
}

void start_cpus(void)
{
	for (uint64_t cpu = 0; cpu < options.cpus && !options.per_thread; cpu++)
		new_unit(cpu, TRUTH_PID);
}

struct guest_thread *thread_of(uint32_t number)
{
	if (number >= TRUTH_MAX_THREADS)
		errx(1, "more than %d threads", TRUTH_MAX_THREADS);
	if (threads[number])
		return threads[number];

	struct guest_thread *thread = threads[number] = zeroed(sizeof(*thread));
	*thread = (struct guest_thread){ .tid = TRUTH_PID + number,
					 .pending = -1,
					 .now = clone_time + KERNEL_TICKS };
	if (options.per_thread)
		thread->own_unit = new_unit(-1, thread->tid);
	if (options.list)
		thread->branch_list = create_file("%s.%d.branches", options.output, thread->tid);
	if (last_cloner) {
		struct trace_unit stamp = { .now = clone_time, .cpu = options.per_thread ? -1 : 0 };
		record_fork(&stamp, thread->tid, last_cloner->tid);
	}
	return thread;
}

void interrupt(struct guest_thread *thread, uint64_t ip)
{
	if (!thread->unit->enabled)
		return;
	unit_interrupt(thread->unit, ip);
	unit_advance(thread->unit, KERNEL_TICKS + random_below(KERNEL_TICKS));
	thread->interrupts++;
}

static void drain(struct trace_unit *unit)
{
	uint64_t end = unit->out.size;
	uint64_t snapshot_start = end > options.snapshot ? end - options.snapshot : 0;

	if (end > unit->drained)
		record_auxtrace(unit, options.snapshot ? snapshot_start : unit->drained);
	unit->drained = end;
}

static void stop_tracing(struct guest_thread *thread)
{
	struct trace_unit *unit = thread->unit;

	if (thread->pending >= 0)
		interrupt(thread, instruction_ip(block_of(thread->pending), thread->first));
	unit_stop(unit);
	unit->now += STEP_TICKS;
	if (!options.snapshot)
		record_aux(unit, thread->tid, unit->announced);
	unit->announced = unit->out.size;
	if (unit->out.size - unit->drained >= options.aux)
		drain(unit);
	unit->now += STEP_TICKS;
}

void restart_tracing(struct guest_thread *thread)
{
	stop_tracing(thread);
	unit_start(thread->unit);
}

static void switch_out(struct guest_thread *thread, int next_tid)
{
	struct trace_unit *unit = thread->unit;

	stop_tracing(thread);
	/* perf dates a TIP.PGE at two ticks for each instruction since the last MTC. A switch
	 * before that estimate would hand the code to the wrong thread. */
	unit->now += 6 * ticks_per_mtc();
	record_switch(unit, thread->tid, next_tid);
	unit->now += KERNEL_TICKS;
	unit->running = NULL;
	thread->now = unit->now;
	thread->unit = NULL;
}

/* An idle one, or else the one that is furthest behind. */
static struct trace_unit *pick_cpu(void)
{
	uint64_t start = random_below(options.cpus);
	struct trace_unit *best = units[start];

	for (uint64_t i = 0; i < options.cpus; i++) {
		struct trace_unit *unit = units[(start + i) % options.cpus];
		if (!unit->running)
			return unit;
		if (unit->now < best->now)
			best = unit;
	}
	return best;
}

void schedule(struct guest_thread *thread)
{
	uint64_t ready = later(map_time, thread->last_system_call == GUEST_FUTEX ? wake_time : 0);
	struct trace_unit *unit = thread->unit;

	if (unit && unit->now >= ready && unit->now < thread->slice_end)
		return;
	if (unit)
		switch_out(thread, 0);

	unit = options.per_thread ? thread->own_unit : pick_cpu();
	ready = later(ready, thread->now);
	if (unit->running && ready <= unit->now) {
		switch_out(unit->running, thread->tid);
	} else {
		if (unit->running)
			switch_out(unit->running, 0);
		unit->now = later(unit->now, ready);
		record_switch(unit, 0, thread->tid);
	}
	unit->running = thread;
	thread->unit = unit;
	unit->now += STEP_TICKS;
	record_itrace_start(unit, thread->tid);
	unit->now += STEP_TICKS;
	unit_start(unit);
	unit_advance(unit, KERNEL_TICKS);
	thread->slice_end = unit->now + options.slice_us * TICKS_PER_US;
}

static void exit_thread(struct guest_thread *thread)
{
	schedule(thread);
	struct trace_unit *unit = thread->unit;
	switch_out(thread, 0);
	record_exit(unit, thread->tid, thread->tid == TRUTH_PID ? TRUTH_PID - 1 : TRUTH_PID);
	wake_time = later(wake_time, unit->now);
	thread->has_exited = true;
}

void finish_system_call(struct guest_thread *thread, int number)
{
	if (number == GUEST_FUTEX) {
		wake_time = later(wake_time, thread->unit->now);
	} else if (number == GUEST_CLONE || number == GUEST_CLONE3) {
		last_cloner = thread;
		clone_time = thread->unit->now;
	} else if (number == GUEST_EXIT && thread->tid != TRUTH_PID) {
		exit_thread(thread);
	}
}

void map_code(struct guest_thread *thread, const struct logged_map *map)
{
	static const struct logged_map *program;
	char line[PATH_MAX + 64];

	/* A static program comes twice, since it is also its own dynamic linker. */
	if (program && map->address == program->address)
		return;
	schedule(thread);
	struct trace_unit *unit = thread->unit;
	if (!program) {
		program = map;
		set_program_range(map->address, map->size);
		record_exec(unit, thread->tid, basename(map->path));
	}
	uint64_t address = relocate(map->address);
	unit_advance(unit, KERNEL_TICKS);
	record_mmap(unit, thread->tid, address, map);
	/* An MTC must pass, so that a decoder's clock is beyond the record. */
	unit_advance(unit, later(KERNEL_TICKS, 2 * ticks_per_mtc()));
	map_time = unit->now;

	snprintf(line, sizeof(line), "0x%" PRIx64 " 0x%" PRIx64 " 0x%" PRIx64 " %s\n", map->offset,
		 map->size, address, map->path);
	append(&image_list, line, strlen(line));
}

static void write_thread(FILE *truth, const struct guest_thread *thread)
{
	truth_print(truth, "thread", thread->tid, &thread->truth);
	fprintf(truth, " syscalls %" PRIu64 " interrupts %" PRIu64, thread->system_calls,
		thread->interrupts);
	fprintf(truth, " signals %" PRIu64 " overflows %" PRIu64 "\n", thread->signals,
		thread->overflows);
	if (thread->branch_list)
		finish_file(thread->branch_list);
}

static void write_unit(FILE *truth, struct trace_unit *unit)
{
	FILE *packets = create_file("%s.%d.pt", options.output, unit->index);

	drain(unit);
	truth_print(truth, "stream", unit->index, &unit->truth);
	fprintf(truth, " bytes %zu\n", unit->out.size);
	write_buffer(packets, &unit->out);
	finish_file(packets);
}

void shut_down(void)
{
	if (!threads[0])
		errx(1, "the program did not run");
	for (int i = TRUTH_MAX_THREADS; i--;) {
		if (!threads[i] || threads[i]->has_exited)
			continue;
		/* As if it had waited for the others. */
		threads[i]->last_system_call = GUEST_FUTEX;
		exit_thread(threads[i]);
	}

	FILE *truth = create_file("%s.truth", options.output);
	for (int i = 0; i < TRUTH_MAX_THREADS; i++)
		if (threads[i])
			write_thread(truth, threads[i]);
	for (int i = 0; i < unit_count; i++)
		if (units[i]->out.size)
			write_unit(truth, units[i]);
	finish_file(truth);

	FILE *images = create_file("%s.image", options.output);
	write_buffer(images, &image_list);
	finish_file(images);
	write_perf_file(units, unit_count);
}
