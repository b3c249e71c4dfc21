/* What goes on from a checkpoint must equal what the commands give, which start at the start. */
#include <inttypes.h>

#include "api/survey.h"
#include "support/cursors.h"
#include "support/lbr.h"
#include "support/long_traces.h"
#include "support/spe.h"

#define N ",%" PRIu64

struct subject {
	struct hind_recording *recording;
	const char *path;
	struct hind_totals whole;
	struct text threads;
	uint64_t seed;
	int32_t cpu_count; /* 0 if it does not say */
	int32_t tids[2], cpus[2];
	/* The commands see only up to a window's end, unless they are given a later one too. */
	bool needs_hints;
	bool is_spe;
};

static void subject_free(struct subject *subject)
{
	hind_close(subject->recording);
	text_free(&subject->threads);
}

#define AUTO_SUBJECT AUTO(subject_free) struct subject

static struct hind_totals totals_of(const struct subject *subject,
				    struct hind_cursor_options filter)
{
	struct hind_totals totals;
	struct hind_error err;

	filter.size = sizeof(filter);
	assert_ok(hind_get_totals(subject->recording, &filter, &totals, sizeof(totals), &err),
		  &err);
	return totals;
}

static struct subject open_subject(const char *path, int32_t cpu_count, uint64_t seed)
{
	struct subject subject = { .recording = open_recording(path, NULL),
				   .path = path,
				   .seed = seed,
				   .cpu_count = cpu_count };

	subject.whole = totals_of(&subject, (struct hind_cursor_options){ 0 });
	subject.threads = read_all(subject.recording, HIND_THREADS, sizeof(struct hind_thread));
	assert_true(subject.whole.first_time < subject.whole.last_time);
	return subject;
}

static struct text read_filtered(const struct subject *subject, enum hind_kind kind, size_t size,
				 struct hind_cursor_options filter)
{
	AUTO_CURSOR *cursor = open_cursor(subject->recording, kind, filter);
	return read_to_end(cursor, size, 300);
}

static uint64_t random_time(struct subject *subject)
{
	const struct hind_totals *whole = &subject->whole;
	return whole->first_time +
	       random_below(&subject->seed, whole->last_time - whole->first_time);
}

/* Each kind of filter comes alone and with others in the first six rounds, and then none. */
static struct hind_cursor_options random_filter(struct subject *subject, unsigned round)
{
	enum { START = 1, END = 2, TIDS = 4, CPUS = 8 };
	static const unsigned kinds[] = { START | END,	      START, TIDS, CPUS | END, START | CPUS,
					  START | END | TIDS, 0 };
	unsigned kind = kinds[round % COUNT_OF(kinds)];
	const struct hind_thread *threads = (const struct hind_thread *)subject->threads.bytes;
	uint64_t *seed = &subject->seed, a = random_time(subject), b = random_time(subject);
	struct hind_cursor_options filter = { .tids = subject->tids,
					      .cpus = subject->cpus,
					      .start_time = kind & START ? min_u64(a, b) : 0,
					      .end_time = kind & END ? max_u64(a, b) : 0 };

	for (int i = 0; i < 2 && (kind & TIDS); i++) {
		int32_t tid =
			threads[random_below(seed, subject->threads.size / sizeof(*threads))].tid;
		if (tid >= 0)
			subject->tids[filter.tid_count++] = tid;
	}
	for (int i = 0; i < 2 && (kind & CPUS) && subject->cpu_count; i++)
		subject->cpus[filter.cpu_count++] = (int32_t)random_below(seed, subject->cpu_count);
	return filter;
}

static const char *seconds(uint64_t time)
{
	return time ? format("%" PRIu64 ".%09" PRIu64, time / 1000000000, time % 1000000000) : "";
}

static const char *spell_ids(const char *option, const int32_t *ids, size_t count)
{
	return count ? format(" %s %d,%d", option, ids[0], ids[count - 1]) : "";
}

static const char *spell(const struct subject *subject, const struct hind_cursor_options *filter)
{
	const char *time =
		format(" --time '%s,%s%s'", seconds(filter->start_time), seconds(filter->end_time),
		       subject->needs_hints && filter->end_time ? " 9999999999," : "");
	return format("-i '%s'%s%s%s%s", subject->path, subject->is_spe ? " --itrace=i1i" : "",
		      filter->start_time || filter->end_time ? time : "",
		      spell_ids("--tid", filter->tids, filter->tid_count),
		      spell_ids("--cpu", filter->cpus, filter->cpu_count));
}

static bool is_among(int32_t id, const int32_t *ids, size_t count)
{
	return !count || id == ids[0] || id == ids[count - 1];
}

static bool passes(const struct hind_cursor_options *filter, uint64_t first, uint64_t last,
		   int32_t tid, int32_t cpu)
{
	return last >= filter->start_time && (!filter->end_time || first <= filter->end_time) &&
	       is_among(tid, filter->tids, filter->tid_count) &&
	       (cpu == -1 || is_among(cpu, filter->cpus, filter->cpu_count));
}

/* Frees @ours. @order is a command that both go through. */
static void expect_rows(struct text *ours, const char *command, const char *order)
{
	write_text("ours", text_terminated(ours));
	text_free(ours);
	run_ok("%s | tail -n +2 | tr -d '\"' | %s >theirs && <ours %s | diff - theirs >&2", command,
	       order, order);
}

static void expect_same_items(struct text actual, struct text expected, size_t size,
			      const char *what)
{
	size_t at = 0;

	while (at < min_u64(actual.size, expected.size) &&
	       !memcmp(actual.bytes + at, expected.bytes + at, size))
		at += size;
	if (at < actual.size || at < expected.size)
		fail_test("%s: item %zu differs; there are %zu for %zu", what, at / size,
			  actual.size / size, expected.size / size);
}

/* ---- Calls ---- */

static void expect_calls_of_the_export(const struct subject *subject, struct text calls)
{
	struct text rows = { 0 };
	uint64_t end = 0;

	for_each_item(struct hind_call, call, calls) {
		assert_true(call->time + call->duration >= end);
		end = call->time + call->duration;
		text_printf(&rows, "%d,%d,%d,%s" N N N N N N N ",%u\n", call->tid, call->pid,
			    call->cpu, call->function, call->id, call->parent_id, call->time, end,
			    call->instructions, call->branches, call->cycles, call->flags);
	}
	expect_rows(&rows,
		    format("hindtrace export -i '%s' --format csv --table calls | "
			   "awk -F, -v OFS=, 'function id(x) { return x == \"\" ? -1 : x } "
			   "{ print id($5), id($4), id($3), $7, $1, $2 + 0, $12, $13, $15, $16, "
			   "$17, $18 }'",
			   subject->path),
		    "sort -s -t, -k1,1n");
}

static struct text calls_that_pass(struct text calls, const struct hind_cursor_options *filter)
{
	struct text kept = { 0 };

	for_each_item(struct hind_call, call, calls)
		if (passes(filter, call->time, call->time + call->duration, call->tid, call->cpu) &&
		    (!filter->function || !strcmp(call->function, filter->function)))
			text_bytes(&kept, call, sizeof(*call));
	return kept;
}

static void expect_calls(struct subject *subject)
{
	size_t size = sizeof(struct hind_call);
	AUTO_TEXT struct text all = read_all(subject->recording, HIND_CALLS, size);
	AUTO_CURSOR *cursor =
		open_cursor(subject->recording, HIND_CALLS, (struct hind_cursor_options){ 0 });

	assert_true(all.size > 1000 * size);
	expect_calls_of_the_export(subject, all);
	for (unsigned round = 0; round < rounds_or(8); round++) {
		struct hind_cursor_options filter = random_filter(subject, round);
		const struct hind_call *some = (const struct hind_call *)all.bytes +
					       random_below(&subject->seed, all.size / size);
		/* Both ends of a window are inside it. */
		if (round % 4 == 3)
			filter.start_time = filter.end_time =
				some->time + (round % 8 == 3 ? some->duration : 0);
		if (round % 5 == 4 && !strcmp(some->dso, "windows"))
			filter.function = some->function;
		AUTO_TEXT struct text ours = read_filtered(subject, HIND_CALLS, size, filter);
		AUTO_TEXT struct text expected = calls_that_pass(all, &filter);
		expect_same_items(ours, expected, size, spell(subject, &filter));
		if (round % 3)
			continue;

		filter = (struct hind_cursor_options){ .start_time = random_time(subject) };
		assert_int_equal(hind_cursor_seek(cursor, filter.start_time, NULL), 0);
		AUTO_TEXT struct text rest = read_to_end(cursor, size, 77);
		AUTO_TEXT struct text later = calls_that_pass(all, &filter);
		expect_same_items(rest, later, size, format("seek %s", spell(subject, &filter)));
	}
}

/* ---- Tables ---- */

static void add_pauses(const struct subject *subject, struct text *rows, uint64_t recorder,
		       uint64_t off_cpu)
{
	if (subject->whole.recorder_time)
		text_printf(rows, N N, recorder, off_cpu);
	text_char(rows, '\n');
}

static void expect_functions(const struct subject *subject, struct hind_cursor_options filter)
{
	AUTO_TEXT struct text functions =
		read_filtered(subject, HIND_FUNCTIONS, sizeof(struct hind_function), filter);
	struct hind_totals totals = totals_of(subject, filter), sum = { 0 };
	struct text rows = { 0 };

	for_each_item(struct hind_function, row, functions) {
		text_printf(&rows, "%s,%s" N N N N N N N N, row->function, row->dso, row->calls,
			    row->self.instructions, row->total.instructions, row->self.time,
			    row->total.time, row->p50_time, row->p99_time, row->max_time);
		add_pauses(subject, &rows, row->recorder_time, row->off_cpu_time);
		sum.calls += row->calls;
		sum.cost.instructions += row->self.instructions;
		sum.cost.time += row->self.time + row->off_cpu_time;
		sum.recorder_time += row->recorder_time;
		sum.off_cpu_time += row->off_cpu_time;
	}
	expect_rows(&rows, format("hindtrace report --csv %s", spell(subject, &filter)), "sort");
	sum.first_time = subject->whole.first_time;
	sum.last_time = subject->whole.last_time;
	sum.gaps = subject->whole.gaps;
	assert_memory_equal(&totals, &sum, sizeof(sum));
}

/* Equal siblings come in order of first appearance, which depends on where decoding starts. */
#define BY_WHOLE_PATH \
	"awk -F, '{ path[$1] = path[$2] \";\" $4; $2 = path[$1]; $1 = \"\"; print }' | sort"

static struct text expect_paths(const struct subject *subject, struct hind_cursor_options filter)
{
	struct text paths = read_filtered(subject, HIND_PATHS, sizeof(struct hind_path), filter);
	struct text rows = { 0 };

	for_each_item(struct hind_path, row, paths) {
		assert_int_equal(row->flags, 0);
		text_printf(&rows, "%" PRIu64 N ",%u,%s,%s", row->id, row->parent_id, row->depth,
			    row->function, row->dso);
		if (subject->whole.cost.samples)
			text_printf(&rows, N N N N, row->total.samples, row->self.samples,
				    row->total.period, row->self.period);
		else
			text_printf(&rows, N N N N N, row->total.instructions,
				    row->self.instructions, row->total.time, row->self.time,
				    row->calls);
		add_pauses(subject, &rows, row->recorder_time, row->off_cpu_time);
	}
	/* The command fails if no sample passes. */
	if (subject->whole.cost.samples && !paths.size)
		run_expecting(1, "hindtrace report --tree %s", spell(subject, &filter));
	else
		expect_rows(&rows,
			    format("hindtrace report --tree --csv %s", spell(subject, &filter)),
			    filter.start_time ? BY_WHOLE_PATH : "cat");
	return paths;
}

static bool is_same_path(const struct hind_path *a, const struct hind_path *b)
{
	return a->depth == b->depth && a->function == b->function && a->calls == b->calls &&
	       !memcmp(&a->total, &b->total, sizeof(a->total));
}

/* What is left is a part of the whole tree, in its order, and nothing is lost from its sum. */
static void expect_folding(const struct subject *subject, struct hind_cursor_options filter,
			   struct text all)
{
	size_t size = sizeof(struct hind_path), count = all.size / size, at = 0;
	const struct hind_path *whole = (const struct hind_path *)all.bytes;
	struct hind_totals totals = totals_of(subject, filter);
	struct hind_cost sum = { 0 };
	if (count < 2)
		return;

	filter.max_paths = count / 10 + 1;
	AUTO_TEXT struct text folded = read_filtered(subject, HIND_PATHS, size, filter);
	size_t callees = 0;
	for_each_item(struct hind_path, row, folded) {
		assert_int_equal(row->flags, folded.size < all.size ? HIND_PATH_FOLDED : 0);
		callees += row->depth > 1;
		while (at < count && !is_same_path(&whole[at], row))
			at++;
		assert_true(at++ < count);
		sum.instructions += row->self.instructions;
		sum.time += row->self.time + row->off_cpu_time;
		sum.samples += row->self.samples;
		sum.period += row->self.period;
	}
	assert_in_range(callees, 0, filter.max_paths);
	assert_memory_equal(&sum, &totals.cost, sizeof(sum));
}

static void expect_tables(struct subject *subject, unsigned first_kind)
{
	/* Each trace gets a window, and another of the kinds of filter. */
	for (unsigned round = 0; round < rounds_or(2); round++) {
		struct hind_cursor_options filter =
			random_filter(subject, round ? first_kind + round - 1 : 0);
		expect_functions(subject, filter);
		AUTO_TEXT struct text paths = expect_paths(subject, filter);
		if (!round)
			expect_folding(subject, filter, paths);
	}
}

static void expect_threads(const struct subject *subject)
{
	const char *info = run_ok("hindtrace info --json -i '%s'", subject->path);
	uint64_t instructions = 0;

	for_each_item(struct hind_thread, thread, subject->threads) {
		const char *row =
			strstr(info, format("\"pid\": %d, \"tid\": %d,", thread->pid, thread->tid));
		instructions += thread->instructions;
		if (thread->tid < 0)
			continue;
		assert_non_null(row);
		row = format("%.*s", (int)strcspn(row, "\n"), row);
		assert_contains(row, format("\"%s\"", thread->name));
		assert_contains(row,
				format("\"instructions\": %" PRIu64 ", \"branches\": %" PRIu64 ",",
				       thread->instructions, thread->branches));
		struct hind_cursor_options one = { .tids = &thread->tid, .tid_count = 1 };
		AUTO_TEXT struct text alone =
			read_filtered(subject, HIND_THREADS, sizeof(*thread), one);
		assert_int_equal(alone.size, sizeof(*thread));
		assert_memory_equal(alone.bytes, thread, sizeof(*thread));
	}
	assert_int_equal(instructions, subject->whole.cost.instructions);
	assert_contains(info, format("\"gaps\": %" PRIu64 ",", subject->whole.gaps));
}

/* ---- Items with one time ---- */

struct plain_kind {
	enum hind_kind kind;
	size_t size, tid_at, cpu_at; /* the last is 0 if it has none */
};

#define PLAIN(kind, type)                                                                         \
	{                                                                                         \
		kind, sizeof(struct type), offsetof(struct type, tid), offsetof(struct type, cpu) \
	}

static const struct plain_kind branches = PLAIN(HIND_BRANCHES, hind_branch),
			       instructions = PLAIN(HIND_INSTRUCTIONS, hind_instruction),
			       gaps = PLAIN(HIND_GAPS, hind_gap),
			       samples = PLAIN(HIND_SAMPLES, hind_sample),
			       pauses = { HIND_PAUSES, sizeof(struct hind_pause),
					  offsetof(struct hind_pause, tid), 0 };

static struct text read_plain(const struct subject *subject, const struct plain_kind *kind,
			      struct hind_cursor_options filter)
{
	struct text items = read_filtered(subject, kind->kind, kind->size, filter);

	/* A sample's pointers are its cursor's own. */
	for (size_t at = 0; kind == &samples && at < items.size; at += kind->size) {
		struct hind_sample *sample = (struct hind_sample *)(items.bytes + at);
		sample->event = sample->comm = NULL;
		sample->callchain = NULL;
		sample->branches = NULL;
		sample->raw = sample->spe.packets = NULL;
	}
	return items;
}

/* CPUs that are filtered out take no turns, which may change the order of equal times. */
static void sort_equal_times(struct text items, const struct plain_kind *kind)
{
	size_t size = kind->size;
	struct hind_sample held;

	for (size_t next = size; next < items.size; next += size) {
		char *at = items.bytes + next;
		memcpy(&held, at, size);
		int32_t cpu = *(const int32_t *)(at + kind->cpu_at);
		for (; at > items.bytes && load_u64(at - size) == held.time &&
		       *(const int32_t *)(at - size + kind->cpu_at) > cpu;
		     at -= size)
			memcpy(at, at - size, size);
		memcpy(at, &held, size);
	}
}

static void expect_filtered(struct subject *subject, const struct plain_kind *kind)
{
	AUTO_TEXT struct text all = read_plain(subject, kind, (struct hind_cursor_options){ 0 });

	assert_true(all.size > 0);
	for (unsigned round = 0; round < rounds_or(6); round++) {
		struct hind_cursor_options filter = random_filter(subject, round);
		AUTO_TEXT struct text ours = read_plain(subject, kind, filter), expected = { 0 };
		for (const char *item = all.bytes; item < all.bytes + all.size;
		     item += kind->size) {
			uint64_t time = load_u64((const uint8_t *)item);
			if (passes(&filter, time, time, *(const int32_t *)(item + kind->tid_at),
				   kind->cpu_at ? *(const int32_t *)(item + kind->cpu_at) : -1))
				text_bytes(&expected, item, kind->size);
		}
		if (filter.cpu_count) {
			sort_equal_times(ours, kind);
			sort_equal_times(expected, kind);
		}
		expect_same_items(ours, expected, kind->size,
				  format("kind %d, %s", kind->kind, spell(subject, &filter)));
	}
}

/* ---- Traces ---- */

static struct subject expect_trace(int32_t cpu_count, uint64_t seed)
{
	struct subject subject = open_subject(scratch("perf.data"), cpu_count, seed);
	const struct trace_survey *survey = subject.recording->survey;

	assert_in_range(survey->checkpoint_steps.count, 5, 1000);
	subject.needs_hints = survey->needed_hints;
	expect_threads(&subject);
	expect_calls(&subject);
	expect_tables(&subject, (unsigned)seed);
	return subject;
}

static void random_walks_on_several_cpus(void **state)
{
	write_long_walk(1, false);
	AUTO_SUBJECT subject = expect_trace(3, 1);
	expect_filtered(&subject, &branches);
	expect_filtered(&subject, &instructions);
}

static void a_clock_that_goes_back(void **state)
{
	write_long_walk(2, true);
	AUTO_SUBJECT subject = expect_trace(3, 2);
	assert_true(subject.recording->survey->early_steps.count > 0);
}

static void coroutines_and_threads(void **state)
{
	write_long_ptgen("--cpus 3 --slice 100 --irq 20000");
	AUTO_SUBJECT subject = expect_trace(3, 3);
	assert_int_equal(subject.whole.gaps, 0);
}

static void overflows_that_need_hints(void **state)
{
	write_long_ptgen("--cpus 2 --slice 200 --ovf 60000 --cyc --psb 2048");
	AUTO_SUBJECT subject = expect_trace(2, 4);
	assert_true(subject.needs_hints);
	expect_filtered(&subject, &gaps);
}

static void snapshots(void **state)
{
	write_long_ptgen("--cpus 2 --slice 200 --cyc --psb 2048 --snapshot 131072 --aux 180000");
	AUTO_SUBJECT subject = expect_trace(2, 5);
	assert_true(subject.recording->recording->trace.is_snapshot);
}

/* With coarse timing, perf's guess for the start of a trace is often past the next
 * packet's time. */
static void branches_whose_times_fall(void **state)
{
	write_long_ptgen("--per-thread --mtc-period 9");
	AUTO_SUBJECT subject = open_subject(scratch("perf.data"), 0, 10);
	AUTO_TEXT struct text all = read_all(subject.recording, HIND_BRANCHES, branches.size);
	struct hind_cursor_options filter = { 0 };
	uint64_t latest = 0;
	size_t expected = 0;

	for_each_item(struct hind_branch, branch, all) {
		filter.start_time = branch->time < latest ? latest : filter.start_time;
		latest = branch->time;
	}
	assert_true(filter.start_time > 0);
	for_each_item(struct hind_branch, branch, all)
		expected += branch->time >= filter.start_time;
	AUTO_TEXT struct text rest = read_plain(&subject, &branches, filter);
	assert_int_equal(rest.size / branches.size, expected);
}

static void emulated_processes(void **state)
{
	write_long_emulated();
	AUTO_SUBJECT subject = expect_trace(0, 6);
	/* Three threads and four children. */
	assert_int_equal(subject.threads.size, 7 * sizeof(struct hind_thread));
}

static void translated_processes(void **state)
{
	write_long_translated();
	AUTO_SUBJECT subject = expect_trace(0, 12);
	assert_true(subject.whole.recorder_time > 0);
	expect_filtered(&subject, &pauses);
}

/* ---- Samples ---- */

static void expect_sampled_functions(const struct subject *subject,
				     struct hind_cursor_options filter, const char *command)
{
	AUTO_TEXT struct text functions =
		read_filtered(subject, HIND_FUNCTIONS, sizeof(struct hind_function), filter);
	struct text rows = { 0 };

	for_each_item(struct hind_function, row, functions)
		text_printf(&rows, "%s,%s" N N N N "\n", row->function, row->dso, row->self.samples,
			    row->self.period, row->total.samples, row->total.period);
	expect_rows(&rows, format(command, spell(subject, &filter)), "sort");
}

/* @command gives the table of functions, for the options that stand for its %s. */
static void expect_sampled(struct subject *subject, const char *command)
{
	uint64_t count = 0;

	for_each_item(struct hind_thread, thread, subject->threads)
		count += thread->samples;
	assert_int_equal(count, subject->whole.cost.samples);
	expect_filtered(subject, &samples);
	for (unsigned round = 0; round < rounds_or(7); round++) {
		struct hind_cursor_options filter = random_filter(subject, round);
		AUTO_TEXT struct text paths = expect_paths(subject, filter);
		expect_folding(subject, filter, paths);
		if (paths.size)
			expect_sampled_functions(subject, filter, command);
	}
}

static void sampled_call_chains(void **state)
{
	struct lbr_model lbr = { 0 };
	struct story story;
	uint64_t seed = 8;

	lbr_story_begin(&story);
	for (unsigned i = 0; i < 2000; i++) {
		story_at(&story, 1000 + 10 * i, (int32_t)random_below(&seed, 3), 100,
			 100 + (int32_t)random_below(&seed, 3));
		unsigned function = 1 + random_below(&seed, 5);
		if (lbr.valid < 4 && random_next(&seed) % 2)
			lbr_call(&lbr, 1 + lbr.valid, function);
		else if (lbr.valid)
			lbr_return(&lbr);
		lbr_story_sample(&story, &lbr, FUNCTION(function) + 4, false);
	}
	AUTO_SUBJECT subject = open_subject(story_end(&story), 3, seed);
	expect_sampled(&subject, "hindtrace report --csv %s | cut -d, -f2-");
}

static void spe_records(void **state)
{
	AUTO_SUBJECT subject = open_subject(spe_random_recording(1, NEOVERSE_N1, 3000), 5, 9);

	subject.is_spe = true;
	/* Without chains, each path is one function. */
	expect_sampled(&subject, "hindtrace report --tree --csv %s | "
				 "awk -F, -v OFS=, '{ print $4, $5, $7, $9, $6, $8 }'");
}

static void a_window_never_counts_another_event(void **state)
{
	struct lbr_model lbr = { 0 };
	struct story story;

	lbr_story_begin(&story);
	story_at(&story, 1000, 0, 100, 100);
	lbr_story_sample(&story, &lbr, FUNCTION(1), false);
	story_at(&story, 2000, 0, 100, 100);
	lbr_story_fault(&story, FUNCTION(2));
	AUTO_SUBJECT subject = open_subject(story_end(&story), 1, 0);
	struct hind_cursor_options late = { .start_time = 1500 };

	assert_int_equal(subject.whole.cost.samples, 1);
	assert_int_equal(totals_of(&subject, late).cost.samples, 0);
	assert_int_equal(
		read_filtered(&subject, HIND_FUNCTIONS, sizeof(struct hind_function), late).size,
		0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_walks_on_several_cpus),
		cmocka_unit_test(a_clock_that_goes_back),
		cmocka_unit_test(coroutines_and_threads),
		cmocka_unit_test(overflows_that_need_hints),
		cmocka_unit_test(snapshots),
		cmocka_unit_test(branches_whose_times_fall),
		cmocka_unit_test(emulated_processes),
		cmocka_unit_test(translated_processes),
		cmocka_unit_test(sampled_call_chains),
		cmocka_unit_test(spe_records),
		cmocka_unit_test(a_window_never_counts_another_event),
	};
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
