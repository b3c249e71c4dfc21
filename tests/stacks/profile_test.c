/* What must hold of any profile, on random walks and on ptgen's awkward sample program. */
#include "profile/profile.h"
#include "support/emulation.h"
#include "support/machine.h"
#include "support/ptgen.h"

enum { MOST_THREADS = 16 };

/* Calls come children first, so those whose parent is still to come form a stack. */
struct audit {
	VEC(struct call) waiting[MOST_THREADS];
	uint64_t calls, seen_calls, root_instructions, root_time, gaps, deepest;
};

static uint64_t end_time(const struct call *call)
{
	return call->start.time + call->spent.time;
}

static int audit_call(void *context, const struct call *call, const struct call_tree *tree,
		      struct hind_error *err)
{
	struct audit *audit = context;
	assert_true(call->thread->index < MOST_THREADS);
	__typeof__(&audit->waiting[0]) waiting = &audit->waiting[call->thread->index];
	uint64_t children = 0, next_start = end_time(call);

	(void)err;
	assert_true(call->spent.time < 1ULL << 40 && call->spent.cycles < 1ULL << 40);
	for (; waiting->count && vec_last(waiting)->parent_id == call->id; waiting->count--) {
		const struct call *child = vec_last(waiting);
		assert_true(child->id > call->id);
		assert_true(child->start.time >= call->start.time && end_time(child) <= next_start);
		assert_int_equal(tree->nodes.items[child->path].parent, call->path);
		children += child->spent.instructions;
		next_start = child->start.time;
	}
	assert_true(children <= call->spent.instructions);

	uint64_t depth = 0;
	for (uint32_t path = call->path; path; path = tree->nodes.items[path].parent)
		depth++;
	audit->deepest = max_u64(audit->deepest, depth);
	audit->calls++;
	audit->seen_calls += !(call->flags & CALL_NO_CALL);
	if (call->parent_id) {
		assert_true(vec_push(waiting, *call));
	} else {
		assert_int_equal(waiting->count, 0);
		audit->root_instructions += call->spent.instructions;
		audit->root_time += call->spent.time;
	}
	return 0;
}

static int audit_gap(void *context, const struct call_gap *gap, struct hind_error *err)
{
	(void)err;
	assert_true(gap->end_time >= gap->start.time);
	((struct audit *)context)->gaps++;
	return 0;
}

static struct audit audit_recording(const char *name)
{
	struct hind_error err;
	struct audit audit = { 0 };
	struct call_sink sink = { .call = audit_call, .gap = audit_gap, .context = &audit };
	AUTO_RECORDING struct recording *recording = NULL;
	AUTO(profile_free) struct profile profile = { 0 };

	assert_ok(recording_open(&(struct recording_options){ .path = scratch(name), .jobs = 3 },
				 &err, &recording),
		  &err);
	assert_ok(profile_build(recording, &(struct profile_options){ 0 }, NULL, &err, &profile),
		  &err);
	size_t paths = profile.tree.nodes.count;
	assert_ok(profile_replay(recording, &(struct profile_options){ 0 }, &sink, &err, &profile),
		  &err);
	assert_int_equal(profile.tree.nodes.count, paths);

	struct weight total = { 0 };
	uint64_t calls = 0;
	vec_for_each(node, &profile.tree.nodes) {
		weight_add(&total, node->self);
		calls += node->calls;
	}
	assert_true(audit.calls > 0);
	assert_int_equal(total.count, profile.tally.instructions);
	assert_int_equal(audit.root_instructions, total.count);
	assert_int_equal(audit.seen_calls, calls);
	/* Two CPUs' estimates of a time can overlap a little. */
	assert_in_range(audit.root_time, total.amount - total.amount / 100,
			total.amount + total.amount / 100);
	for (size_t i = 0; i < MOST_THREADS; i++)
		vec_free(&audit.waiting[i]);

	const char *one = run_ok("hindtrace report --csv -j 1 -i %s", name);
	assert_same_lines(run_ok("hindtrace report --csv -j 5 -i %s", name), one);
	return audit;
}

static void calls_nest_in_a_random_walk(void **state)
{
	for (uint64_t seed = 1; seed <= 4; seed++) {
		AUTO_MACHINE struct machine machine;
		machine_begin_walk(&machine,
				   (struct machine_options){
					   .seed = seed, .cyc = seed % 2, .psb_period = 512 },
				   100000);
		machine_save_and_end(&machine);
		audit_recording("perf.data");
	}
}

static void calls_nest_and_depth_is_bounded_in_every_encoding(void **state)
{
	static const char *const encodings[] = {
		"--cpus 3 --slice 20 --irq 2000 --psb 2048",
		"--cyc --defer --cpus 2",
		"--timeless",
		"--mtc-period 9 --long-tnt",
		"--ovf 20000 --cpus 2",
		"--snapshot 8192 --aux 20000 --psb 2048 --cpus 2",
	};

	for (size_t i = 0; i < COUNT_OF(encodings); i++) {
		ptgen_sample(encodings[i]);
		struct audit audit = audit_recording("sample.data");
		/* The program recurses 100 deep. */
		assert_in_range(audit.deepest, 20, 130);
		assert_int_equal(audit.gaps > 0, strstr(encodings[i], "--ovf") ||
							 strstr(encodings[i], "--snapshot"));
	}
}

static void self_instructions_are_those_of_each_symbol(void **state)
{
	ptgen_sample("");
	for (const char *const *name =
		     (const char *const[]){ "rand_r", "unwind", "descend", "on_tick", NULL };
	     *name; name++)
		assert_string_equal(
			run_ok("hindtrace report --csv -i sample.data | awk -F, '$1 == \"%s\" { print $4 }'",
			       *name),
			run_ok("hindtrace script -i sample.data --itrace=i1i -F ip,sym | grep -c ' %s$'",
			       *name));
}

static void filters_split_the_total(void **state)
{
	static const char sum[] = "export --format folded -i sample.data";
	static const char add_up[] = "| awk '{ n += $NF } END { print n }'";

	ptgen_sample("--cpus 2 --slice 20");
	const char *total = run_ok("hindtrace %s %s", sum, add_up);
	const char *middle = run_ok("hindtrace script -i sample.data --itrace=c --ns -F time | "
				    "sed -n '3000{s/[ :]//g;p}' | tr -d '\\n'");
	const char *early = run_ok("hindtrace %s --time ,%s %s", sum, middle, add_up);
	assert_in_range(strtoull(early, NULL, 10), 1, strtoull(total, NULL, 10) - 1);
	assert_string_equal(run_ok("(hindtrace %s --time ,%s; hindtrace %s --time $(echo %s | "
				   "awk '{ printf \"%%.9f\", $1 + 1e-9 }'),) %s",
				   sum, middle, sum, middle, add_up),
			    total);
	assert_string_equal(
		run_ok("(hindtrace %s --cpu 0; hindtrace %s --cpu 1) %s", sum, sum, add_up), total);
	assert_string_equal(run_ok("hindtrace %s --tid 41002 %s", sum, add_up),
			    run_ok("awk '$2 == 41002 { print $4 }' sample.data.truth"));
}

static void inlined_functions_join_the_path(void **state)
{
	static const char source[] =
		"volatile int sink;\n"
		"__attribute__((noinline)) void leaf(void) { sink++; }\n"
		"static inline __attribute__((always_inline)) void inner(void) { sink++; leaf(); sink++; }\n"
		"static inline __attribute__((always_inline)) void outer(void) { inner(); sink--; }\n"
		"int main(void) { outer(); leaf(); return 0; }\n";

	need_emulation();
	write_text("inline.c", source);
	run_ok("gcc -O2 -g -o inline inline.c && " RECORD " ./inline");
	assert_same_lines(
		run_ok("hindtrace export --format folded --inline | sed -n 's/.*;main\\(.*\\) .*/main\\1/p' | sort"),
		"main\nmain;leaf\nmain;outer\nmain;outer;inner\nmain;outer;inner;leaf\n");
}

static void a_very_deep_stack_is_counted_whole(void **state)
{
	static const char source[] = "volatile int sink;\n"
				     "void deep(int n) { if (n) deep(n - 1); sink++; }\n"
				     "int main(void) { deep(99999); return 0; }\n";

	need_emulation();
	write_text("deep.c", source);
	run_ok("gcc -o deep deep.c && " RECORD " ./deep");
	assert_contains(run_ok("hindtrace report --csv"), "\ndeep,deep,100000,");

	struct outcome folded = run_expecting(
		0,
		"hindtrace export --format folded | cut -d' ' -f2 | awk '{ n += $1 } END { print n }'");
	assert_contains(folded.err, "folded the others into their callers");
	assert_string_equal(
		folded.out,
		run_ok("hindtrace info --json | sed -n 's/^  \"instructions\": \\(.*\\),/\\1/p'"));
}

/* The paths of two walks that take turns on a CPU each, as two processes or both as thread 0. */
static const char *paths_of_two_walks(bool as_idle_task)
{
	struct program program;
	struct walker *walkers[2];
	AUTO_MACHINE struct machine machine;

	program_write("program", 1, &program);
	machine_begin(&machine, (struct machine_options){
					.seed = 1, .cpus = 2, .switches = SWITCHES_PER_TASK });
	for (unsigned cpu = 0; cpu < 2; cpu++) {
		walkers[cpu] = machine_spawn(&machine, "walker", &program);
		if (as_idle_task)
			walkers[cpu]->pid = walkers[cpu]->tid = 0;
		machine_map(&machine, walkers[cpu], &program);
	}
	for (unsigned turn = 0; turn < 40; turn++)
		machine_run(&machine, turn % 2, walkers[turn % 2], 50);
	machine_save_and_end(&machine);
	return run_ok("hindtrace export --format folded | sort");
}

static void each_cpus_idle_task_has_its_own_stack(void **state)
{
	const char *apart = paths_of_two_walks(false);
	assert_contains(apart, ";");
	assert_same_lines(paths_of_two_walks(true), apart);
	assert_contains(run_ok("hindtrace info --json"), "{\"pid\": 0, \"tid\": 0,");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_nest_in_a_random_walk),
		cmocka_unit_test(calls_nest_and_depth_is_bounded_in_every_encoding),
		cmocka_unit_test(self_instructions_are_those_of_each_symbol),
		cmocka_unit_test(filters_split_the_total),
		cmocka_unit_test(inlined_functions_join_the_path),
		cmocka_unit_test(each_cpus_idle_task_has_its_own_stack),
		cmocka_unit_test(a_very_deep_stack_is_counted_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
