/* What the software recorders share, driven by made-up threads whose every step is known.
 *
 * A step runs some NOPs and an indirect jump. Each version of the code at an address has another
 * number of NOPs, so the address of the jump shows which version a decoder found. */
#include <stdio.h>

#include "record/software/backlog.h"
#include "record/software/code.h"
#include "support/test.h"

enum {
	PAGES = 0x100000,
	FILE_PAGE = 0x400000,
	PLACES = 4,
	LONGEST_RUN = 200,
	STEP_TICKS = 1000,
	FIRST_TSC = 1000000000,
	MOST_THREADS = 12,
};

struct process {
	int32_t pid;
	struct code_space code;
	unsigned nops[PLACES + 1]; /* in each page, and last in the file; 0 for no code */
	unsigned threads;
};

struct thread {
	struct thread_trace trace;
	struct process *process; /* NULL if there is no thread here */
	uint64_t steps;
	char name[TASK_NAME_SIZE];
};

struct step {
	int32_t tid;
	uint64_t jump, number; /* the latter among its thread's */
	char name[TASK_NAME_SIZE];
	bool is_wanted, is_seen;
};

struct world {
	struct software_options options;
	struct software_result result;
	struct trace_file file;
	struct recorded_code code;
	struct hind_error err;
	struct thread threads[MOST_THREADS];
	VEC(struct step) steps; /* by time */
	int32_t last_id;
	uint64_t seed;
};

static uint64_t now(const struct world *world)
{
	return FIRST_TSC + world->steps.count * STEP_TICKS;
}

/* A time between two steps. */
static uint64_t tick(struct world *world)
{
	assert_true(vec_push(&world->steps, (struct step){ 0 }));
	return now(world) - STEP_TICKS;
}

static size_t make_code(unsigned nops, uint8_t *bytes)
{
	memset(bytes, 0x90, nops);
	bytes[nops] = 0xff;
	bytes[nops + 1] = 0xe0;
	return nops + 2;
}

static void generate(struct world *world, struct process *process, unsigned place)
{
	uint8_t bytes[LONGEST_RUN + 2];
	process->nops[place] = 1 + random_below(&world->seed, LONGEST_RUN);
	struct code_change change;
	assert_ok(code_add_bytes(&world->code, &process->code, PAGES + place * GUEST_PAGE_SIZE,
				 bytes, make_code(process->nops[place], bytes), false, &world->err,
				 &change),
		  &world->err);
	code_record_change(&world->code, process->pid, &change, tick(world));
}

static struct code_change map_file(struct world *world, struct process *process, unsigned nops)
{
	const char *path = scratch(format("code%u", nops));
	uint8_t bytes[GUEST_PAGE_SIZE] = { 0 };
	make_code(nops, bytes);
	if (access(path, F_OK))
		write_file(path, bytes, sizeof(bytes));
	process->nops[PLACES] = nops;
	struct code_change change;
	assert_ok(code_add_file(&world->code, &process->code,
				&(struct mapped_file){ .start = FILE_PAGE,
						       .size = GUEST_PAGE_SIZE,
						       .offset = 0,
						       .path = path },
				&world->err, &change),
		  &world->err);
	code_record_change(&world->code, process->pid, &change, tick(world));
	return change;
}

static void rename_thread(struct world *world, struct thread *thread, bool exec)
{
	snprintf(thread->name, sizeof(thread->name), "n%u", (unsigned)world->steps.count);
	trace_file_comm(&world->file, thread->trace.pid, thread->trace.tid, thread->name, exec,
			tick(world));
	if (!exec)
		return;
	code_space_free(&thread->process->code);
	memset(thread->process->nops, 0, sizeof(thread->process->nops));
	map_file(world, thread->process, 1);
}

static void step_at(struct world *world, struct thread *thread, unsigned place)
{
	if (!thread->process->nops[place])
		generate(world, thread->process, place);
	uint64_t start = place == PLACES ? FILE_PAGE : PAGES + place * GUEST_PAGE_SIZE;
	struct pt_encoder *encoder = &thread->trace.encoder;
	pt_encode_timestamp(encoder, now(world));
	pt_encode_enable(encoder, start);
	pt_encode_leave(encoder, 0x1000);
	struct step step = { .tid = thread->trace.tid,
			     .jump = start + thread->process->nops[place],
			     .number = ++thread->steps };
	memcpy(step.name, thread->name, TASK_NAME_SIZE);
	assert_true(vec_push(&world->steps, step));
	thread_trace_bound(&world->file, &thread->trace);
}

static void run_steps(struct world *world, struct thread *thread, unsigned count, bool are_wanted)
{
	while (count--) {
		step_at(world, thread, random_below(&world->seed, PLACES + 1));
		vec_last(&world->steps)->is_wanted = are_wanted;
	}
}

static void spawn(struct world *world, struct thread *parent, struct thread *child, bool as_process)
{
	int32_t tid = ++world->last_id;
	*child = (struct thread){ .process = parent ? parent->process : NULL };
	if (as_process) {
		child->process = calloc(1, sizeof(*child->process));
		assert_non_null(child->process);
		child->process->pid = tid;
	}
	if (parent && as_process) {
		assert_true(code_space_copy(&parent->process->code, &child->process->code));
		memcpy(child->process->nops, parent->process->nops, sizeof(parent->process->nops));
	}
	child->process->threads++;
	if (parent) {
		memcpy(child->name, parent->name, TASK_NAME_SIZE);
		trace_file_fork(&world->file, child->process->pid, tid, parent->trace.pid,
				parent->trace.tid, tick(world));
	}
	thread_trace_begin(&world->file, &child->trace, child->process->pid, tid, tick(world));
	if (!parent)
		rename_thread(world, child, true);
}

static void end_thread(struct world *world, struct thread *thread)
{
	struct process *process = thread->process;
	if (thread->trace.tid != process->pid)
		trace_file_exit(&world->file, process->pid, thread->trace.tid, 1, tick(world));
	thread_trace_end(&world->file, &thread->trace);
	thread->process = NULL;
	if (--process->threads)
		return;
	trace_file_exit(&world->file, process->pid, process->pid, 1, tick(world));
	code_space_free(&process->code);
	free(process);
}

static struct world *begin(uint64_t seed, uint64_t snapshot_size, uint32_t keep)
{
	static const char *const command_line[] = { "test", NULL };
	static const char *const events[] = { "syscalls:sys_enter_write" };
	static const struct software_processor processor = {
		.description = "test",
		.time_mult = 1,
		.tsc_per_ctc = 128,
		.mtc_period = 3,
		.has_switches = true,
	};
	need_program("perf");
	run_ok("rm -f perf.data*");
	struct world *world = calloc(1, sizeof(*world));
	assert_non_null(world);
	world->seed = seed;
	world->last_id = 100;
	world->options = (struct software_options){ .output = scratch("perf.data"),
						    .snapshot_size = snapshot_size,
						    .keep = keep,
						    .events = events,
						    .event_count = 1,
						    .command_line = command_line };
	struct hind_error *err = &world->err;
	assert_ok(trace_file_open(&world->file, &world->options, &processor, &world->result, err),
		  err);
	assert_ok(destination_publish(&world->file.destination, err), err);
	assert_ok(recorded_code_open(&world->code, &world->file, err), err);
	spawn(world, NULL, &world->threads[0], true);
	return world;
}

static bool take_snapshot(struct world *world, uint64_t rank)
{
	if (!trace_file_begin_snapshot(&world->file, rank))
		return false;
	for (size_t i = 0; i < MOST_THREADS; i++)
		if (world->threads[i].process)
			trace_file_add_to_snapshot(&world->file, &world->threads[i].trace);
	trace_file_end_snapshot(&world->file);
	return true;
}

/* Gives how many unbroken runs of a thread's steps there are. */
static size_t check_decoder(struct world *world, const char *command)
{
	assert_string_equal(
		run_ok("%s script -i perf.data --itrace=e -F tid 2>&1 | awk 'tolower($0) ~ /error/'",
		       command),
		"");
	const char *line = run_ok(
		"%s script -i perf.data --itrace=b --ns -F comm,tid,time,ip | "
		"awk '$4 ~ /^[14]0....$/ && $3 ~ /:$/ { sub(/[.]/, \"\", $3); print $2, $3, $4, $1 }'",
		command);
	AUTO(table_free) struct table latest = { 0 };
	size_t runs = 0;
	vec_for_each(step, &world->steps)
		step->is_seen = false;
	for (char *rest; *line; line = strchr(line, '\n') + 1) {
		int32_t tid = (int32_t)strtol(line, &rest, 10);
		uint64_t index = (strtoull(rest, &rest, 10) - FIRST_TSC) / STEP_TICKS;
		assert_true(index < world->steps.count);
		struct step *step = &world->steps.items[index];
		assert_int_equal(tid, step->tid);
		assert_int_equal(strtoull(rest + 1, &rest, 16), step->jump);
		assert_int_equal(strcspn(rest + 1, "\n"), strlen(step->name));
		assert_memory_equal(rest + 1, step->name, strlen(step->name));
		step->is_seen = true;

		struct table_entry *previous = table_insert(&latest, tid, 0);
		assert_non_null(previous);
		assert_true(step->number > previous->number);
		runs += !previous->number || step->number != previous->number + 1;
		previous->number = step->number;
	}
	vec_for_each(step, &world->steps)
		if (step->is_wanted && !step->is_seen)
			fail_test("%s lacks step %zu", command,
				  (size_t)(step - world->steps.items));
	return runs;
}

static size_t finish(struct world *world)
{
	for (size_t i = 0; i < MOST_THREADS; i++)
		if (world->threads[i].process)
			end_thread(world, &world->threads[i]);
	assert_ok(trace_file_finish(&world->file, &world->err), &world->err);
	recorded_code_close(&world->code);
	trace_file_close(&world->file);
	size_t runs = check_decoder(world, "perf");
	assert_int_equal(check_decoder(world, "hindtrace"), runs);
	return runs;
}

static void destroy(struct world *world)
{
	vec_free(&world->steps);
	free(world);
}

static uint64_t number_from(const char *command)
{
	return strtoull(run_ok("%s", command), NULL, 10);
}

static void let_others_sleep(struct world *world)
{
	for (size_t i = 0; i < MOST_THREADS; i++)
		if (world->threads[i].process)
			thread_trace_idle(&world->file, &world->threads[i].trace, now(world));
}

static void act_at_random(struct world *world, bool is_wanted)
{
	uint64_t *seed = &world->seed;
	struct thread *thread = &world->threads[random_below(seed, MOST_THREADS)];
	struct thread *other = &world->threads[random_below(seed, MOST_THREADS)];
	struct process *process = thread->process;
	if (!process)
		return;
	unsigned choice = random_below(seed, 16), place = random_below(seed, PLACES);
	if (choice < 2 && !other->process) {
		spawn(world, thread, other, choice);
	} else if (choice == 2 && other->process && other != thread) {
		end_thread(world, other);
	} else if (choice == 3) {
		rename_thread(world, thread,
			      process->threads == 1 && thread->trace.tid == process->pid && place);
	} else if (choice == 4) {
		map_file(world, process, 1 + place);
	} else if (choice == 5) {
		process->nops[place] = 0;
		assert_ok(code_unmap(&world->code, &process->code, process->pid,
				     PAGES + place * GUEST_PAGE_SIZE, GUEST_PAGE_SIZE, tick(world),
				     &world->err),
			  &world->err);
	} else if (choice < 9) {
		generate(world, process, place);
	} else if (choice == 9) {
		let_others_sleep(world);
	} else {
		run_steps(world, thread, 1 + place, is_wanted);
	}
}

static void a_full_trace_has_every_step(void **state)
{
	struct world *world = begin(1, 0, 0);
	for (int i = 0; i < 5000; i++)
		act_at_random(world, true);
	finish(world);
	destroy(world);
}

static void snapshots_find_the_code_and_the_names_of_their_time(void **state)
{
	for (uint64_t seed = 1; seed <= rounds_or(4); seed++) {
		struct world *world = begin(seed, 2 << 10, 3);
		for (uint64_t round = 1; round <= 12; round++) {
			for (uint64_t i = random_below(&world->seed, round % 2 ? 300 : 10000); i--;)
				act_at_random(world, false);
			bool is_now = !random_below(&world->seed, 4);
			for (int i = 0; i < 20; i++)
				act_at_random(world, is_now || round > 10);
			assert_true(take_snapshot(world, is_now ? SNAPSHOT_NOW : round));
		}
		assert_true(world->file.backlog->drops > 5);
		finish(world);
		destroy(world);
	}
}

static void the_best_snapshots_are_kept(void **state)
{
	static const struct {
		uint64_t rank;
		bool is_taken, is_kept;
	} calls[] = { { .rank = 5, .is_taken = true }, { 9, true, true }, { .rank = 5 },
		      { .rank = 7, .is_taken = true }, { 8, true, true }, { .rank = 6 } };
	struct world *world = begin(1, 2 << 10, 2);
	size_t last_steps[COUNT_OF(calls)];
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		run_steps(world, world->threads, 500, false);
		run_steps(world, world->threads, 50, calls[i].is_kept);
		last_steps[i] = world->steps.count - 1;
		assert_int_equal(take_snapshot(world, calls[i].rank), calls[i].is_taken);
	}
	assert_int_equal(finish(world), 2);
	assert_int_equal(world->result.snapshots, 2);
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		assert_int_equal(world->steps.items[last_steps[i]].is_seen, calls[i].is_kept);
	destroy(world);
}

static void windows_that_overlap_are_one_trace(void **state)
{
	struct world *world = begin(1, 2 << 10, 3);
	run_steps(world, world->threads, 500, false);
	/* The first is dropped, and its steps are still in the window of the second. */
	for (uint64_t rank = 1; rank <= 4; rank++) {
		run_steps(world, world->threads, 30, true);
		assert_true(take_snapshot(world, rank));
	}
	assert_int_equal(finish(world), 1);
	assert_int_equal(number_from("perf script -D -i perf.data | grep -c 'RECORD_AUXTRACE '"),
			 1);
	destroy(world);
}

/* Gives the most memory that the sideband took. */
static uint64_t compile(struct world *world, unsigned versions, bool says_who_sleeps)
{
	uint64_t most = 0;
	while (versions--) {
		generate(world, world->threads[0].process, 0);
		step_at(world, &world->threads[0], 0);
		if (says_who_sleeps)
			let_others_sleep(world);
		most = max_u64(most, world->file.backlog->size);
	}
	return most;
}

static void a_sleeping_thread_keeps_only_the_code_that_it_ran(void **state)
{
	for (int is_told = 0; is_told < 2; is_told++) {
		struct world *world = begin(1, 2 << 10, 0);
		spawn(world, &world->threads[0], &world->threads[1], false);
		run_steps(world, &world->threads[1], 20, true);
		/* All versions would take 170 MB. */
		assert_in_range(compile(world, 40000, is_told), 1, is_told ? 4 << 20 : 64 << 20);
		run_steps(world, &world->threads[0], 20, true);
		if (is_told)
			run_steps(world, &world->threads[1], 20, true);
		take_snapshot(world, SNAPSHOT_NOW);
		finish(world);
		assert_in_range(number_from("cat perf.data* | wc -c"), 1, 1 << 20);
		destroy(world);
	}
}

static void a_window_is_cut_when_its_code_is_too_much(void **state)
{
	struct world *world = begin(1, 1 << 20, 0);
	spawn(world, &world->threads[0], &world->threads[1], false);
	for (int i = 0; i < 80; i++) {
		assert_in_range(compile(world, 500, true), 1, 80 << 20);
		run_steps(world, &world->threads[1], 1, i > 75);
	}
	run_steps(world, &world->threads[0], 20, true);
	take_snapshot(world, SNAPSHOT_NOW);
	assert_int_equal(finish(world), 2);
	assert_in_range(number_from("cat perf.data* | wc -c"), 10 << 20, 80 << 20);
	destroy(world);
}

static void tasks_that_are_gone_are_forgotten(void **state)
{
	struct world *world = begin(1, 2 << 10, 0);
	struct thread *threads = world->threads;
	run_steps(world, &threads[0], 20, false);
	/* Each generation outlives its parent. */
	for (int i = 0; i < 30000; i++) {
		spawn(world, &threads[i % 2], &threads[(i + 1) % 2], i % 3);
		end_thread(world, &threads[i % 2]);
		run_steps(world, &threads[(i + 1) % 2], 2, i > 29950);
		assert_in_range(world->file.backlog->threads.count, 1, 3000);
		assert_in_range(world->file.backlog->size, 1, 4 << 20);
	}
	take_snapshot(world, SNAPSHOT_NOW);
	finish(world);
	assert_in_range(number_from("cat perf.data* | wc -c"), 1, 1 << 20);
	destroy(world);
}

static void samples_and_switches_go_with_their_window(void **state)
{
	for (uint64_t size = 0; size <= 2 << 10; size += 2 << 10) {
		struct world *world = begin(1, size, 0);
		int32_t pid = world->threads[0].trace.pid;
		for (int i = 0; i < 5000; i++) {
			run_steps(world, world->threads, 1, !size || i > 4950);
			trace_file_syscall(&world->file, pid, pid,
					   &(struct guest_syscall){ .number = 1, .ip = 0x1000 },
					   SYSCALL_ENTRY, tick(world));
			trace_file_switch(&world->file, pid, pid, 0, SWITCH_OUT, tick(world));
			trace_file_switch(&world->file, pid, pid, 1, SWITCH_IN, tick(world));
		}
		if (size)
			take_snapshot(world, SNAPSHOT_NOW);
		assert_int_equal(finish(world), 1);
		size_t seen = 0;
		vec_for_each(step, &world->steps)
			seen += step->is_seen;
		assert_int_equal(world->result.samples, seen);
		assert_int_equal(
			number_from("perf script -D -i perf.data | grep -c 'RECORD_SWITCH '"),
			2 * seen);
		destroy(world);
	}
}

static void a_snapshot_keeps_a_marker_and_the_file_under_a_page(void **state)
{
	struct world *world = begin(1, 2 << 10, 0);
	struct process *process = world->threads[0].process;
	code_record_marker(
		&world->code, process->pid,
		&(struct mapped_file){
			.start = PAGES, .size = GUEST_PAGE_SIZE, .offset = 0, .path = "/marker" },
		tick(world));
	uint8_t bytes[LONGEST_RUN];
	struct code_change change;
	process->nops[PLACES] = 7;
	assert_ok(code_add_bytes(&world->code, &process->code, FILE_PAGE, bytes,
				 make_code(7, bytes), false, &world->err, &change),
		  &world->err);
	assert_true(change.replaces_code);
	code_record_change(&world->code, process->pid, &change, tick(world));
	compile(world, 2000, true);
	run_steps(world, world->threads, 20, true);
	take_snapshot(world, SNAPSHOT_NOW);
	finish(world);
	assert_int_equal(number_from("hindtrace script --show-mmap-events --itrace=e | "
				     "grep -c '/marker$\\|/code1$'"),
			 2);
	destroy(world);
}

static void only_other_code_is_a_change(void **state)
{
	struct world *world = begin(1, 0, 0);
	struct process *process = world->threads[0].process;
	assert_false(map_file(world, process, 1).is_needed);
	assert_true(map_file(world, process, 2).replaces_code);
	assert_false(code_space_had_code(&process->code, PAGES, GUEST_PAGE_SIZE));

	static const struct {
		size_t offset;
		const char *bytes;
		bool afresh, is_needed, replaces_code;
	} additions[] = {
		{ .offset = 0, .bytes = "ab", .afresh = false, .is_needed = true },
		{ .offset = 1, .bytes = "bcd" },
		{ .offset = 4095, .bytes = "ef" },
		{ 3, "x", false, true, true },
		{ 0, "ab", true, true, true },
		{ .offset = 3, .bytes = "y" },
	};
	for (size_t i = 0; i < COUNT_OF(additions); i++) {
		struct code_change change;
		assert_ok(code_add_bytes(&world->code, &process->code, PAGES + additions[i].offset,
					 (const uint8_t *)additions[i].bytes,
					 strlen(additions[i].bytes), additions[i].afresh,
					 &world->err, &change),
			  &world->err);
		assert_int_equal(change.is_needed, additions[i].is_needed);
		assert_int_equal(change.replaces_code, additions[i].replaces_code);
	}
	assert_true(code_space_had_code(&process->code, PAGES + 100, 1));

	struct mapped_file marker = {
		.start = 0x900000, .size = GUEST_PAGE_SIZE, .offset = 0, .path = "/marker"
	};
	struct code_change change;
	code_record_marker(&world->code, process->pid, &marker, tick(world));
	assert_ok(code_add_bytes(&world->code, &process->code, marker.start, (const uint8_t *)"a",
				 1, false, &world->err, &change),
		  &world->err);
	assert_true(change.replaces_code);
	run_steps(world, world->threads, 20, true);
	finish(world);
	destroy(world);
}

static void untraced_programs_merge_and_are_bounded(void **state)
{
	struct software_result result = { 0 };
	for (int i = 0; i < 40; i++)
		software_result_add_untraced(&result, format("p%d", i / 2), "why", UNTRACED_WHOLLY);
	assert_int_equal(result.untraced_count, 16);
	assert_string_equal(result.untraced[15].name, "p15");
	assert_int_equal(result.untraced[15].count, 2);
	assert_int_equal(result.untraced_unlisted, 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_trace_has_every_step),
		cmocka_unit_test(snapshots_find_the_code_and_the_names_of_their_time),
		cmocka_unit_test(the_best_snapshots_are_kept),
		cmocka_unit_test(windows_that_overlap_are_one_trace),
		cmocka_unit_test(a_sleeping_thread_keeps_only_the_code_that_it_ran),
		cmocka_unit_test(a_window_is_cut_when_its_code_is_too_much),
		cmocka_unit_test(tasks_that_are_gone_are_forgotten),
		cmocka_unit_test(samples_and_switches_go_with_their_window),
		cmocka_unit_test(a_snapshot_keeps_a_marker_and_the_file_under_a_page),
		cmocka_unit_test(only_other_code_is_a_change),
		cmocka_unit_test(untraced_programs_merge_and_are_bounded),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
