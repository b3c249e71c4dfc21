/* Opening, sizes, errors, resolving, exports and cancelling. */
#include <errno.h>

#include "support/cursors.h"
#include "support/machine.h"
#include "support/spe.h"

static struct hind_error err;

static void expect_failure(ptrdiff_t result, enum hind_status status, const char *words)
{
	assert_int_equal(result, status);
	assert_int_equal(err.status, status);
	assert_contains(err.message, words);
}

static struct hind_recording *open_busy(const struct hind_options *options)
{
	write_busy_recording(1, false, 200);
	return open_recording(scratch("perf.data"), options);
}

static void a_failure_says_what_and_where(void **state)
{
	struct hind_recording *recording = NULL;

	expect_failure(hind_open(scratch("absent"), NULL, &err, &recording), HIND_ERR_SYSTEM,
		       "absent");
	assert_int_equal(err.system_errno, ENOENT);
	run_ok("seq 100 >text");
	expect_failure(hind_open(scratch("text"), NULL, &err, &recording), HIND_ERR_FORMAT, "text");
	assert_int_equal(hind_open(scratch("text"), NULL, NULL, &recording), HIND_ERR_FORMAT);
	assert_null(recording);
	hind_close(NULL);
	hind_cursor_close(NULL);
	hind_sample_free(NULL);
}

static void a_file_that_is_cut_short_gives_what_it_has(void **state)
{
	AUTO_OPENED *whole = open_busy(NULL);
	run_ok("head -c $(($(wc -c <perf.data) * 3 / 4)) perf.data >cut.data");
	AUTO_OPENED *cut = open_recording(scratch("cut.data"), NULL);
	AUTO_TEXT struct text branches = read_all(cut, HIND_BRANCHES, sizeof(struct hind_branch));

	assert_null(hind_damage(whole));
	assert_contains(hind_damage(cut)->message, "cut.data");
	assert_int_not_equal(hind_damage(cut)->offset, HIND_NO_OFFSET);
	assert_true(branches.size > 0);
}

static void options_may_be_older_or_newer(void **state)
{
	struct {
		struct hind_options known;
		uint64_t later;
	} newer = { .known = { .size = sizeof(newer) } };
	struct hind_recording *recording = NULL;
	const char *path = scratch("perf.data");

	hind_close(open_busy(&newer.known));
	newer.later = 1;
	expect_failure(hind_open(path, &newer.known, &err, &recording), HIND_ERR_UNSUPPORTED,
		       "does not know");
	newer.known = (struct hind_options){ .size = offsetof(struct hind_options, symfs),
					     .vmlinux = "unread" };
	hind_close(open_recording(path, &newer.known));

	newer.known.flags = 1U << 31;
	expect_failure(hind_open(path, &newer.known, &err, &recording), HIND_ERR_UNSUPPORTED,
		       "flags");
	newer.known.size = 0;
	expect_failure(hind_open(path, &newer.known, &err, &recording), HIND_ERR_ARGUMENT,
		       "sizeof(struct hind_options)");
}

static void results_may_be_newer(void **state)
{
	struct newer {
		struct hind_branch known;
		uint64_t later;
	};
	AUTO_OPENED *recording = open_busy(NULL);
	AUTO_TEXT struct text usual =
		read_all(recording, HIND_BRANCHES, sizeof(struct hind_branch));
	AUTO_TEXT struct text newer = read_all(recording, HIND_BRANCHES, sizeof(struct newer));
	const struct hind_branch *expected = (const struct hind_branch *)usual.bytes;

	for_each_item(struct newer, item, newer) {
		assert_memory_equal(&item->known, expected++, sizeof(*expected));
		assert_int_equal(item->later, 0);
	}
	assert_ptr_equal(expected, usual.bytes + usual.size);
}

static int open_with(struct hind_recording *recording, enum hind_kind kind, const char *itrace)
{
	AUTO_CURSOR *cursor = NULL;
	struct hind_cursor_options options = { .size = sizeof(options), .itrace = itrace };
	return hind_cursor_open(recording, kind, &options, &err, &cursor);
}

static void wrong_requests_are_refused(void **state)
{
	AUTO_OPENED *recording = open_busy(NULL);
	expect_failure(open_with(recording, 0, NULL), HIND_ERR_ARGUMENT, "hind_kind");
	expect_failure(open_with(recording, HIND_BRANCHES, "b"), HIND_ERR_ARGUMENT,
		       "only for samples");
	expect_failure(open_with(recording, HIND_SAMPLES, "b?"), HIND_ERR_ARGUMENT, "?");

	AUTO_CURSOR *cursor =
		open_cursor(recording, HIND_BRANCHES, (struct hind_cursor_options){ 0 });
	struct hind_branch branch;
	expect_failure(hind_cursor_read(cursor, &branch, 1, 8, &err), HIND_ERR_ARGUMENT,
		       "sizeof(struct hind_branch)");
	expect_failure(hind_cursor_read(cursor, &branch, 0, sizeof(branch), &err),
		       HIND_ERR_ARGUMENT, "at least one");
	assert_int_equal(hind_cursor_read(cursor, &branch, 1, sizeof(branch), &err), 1);

	AUTO_OPENED *spe = open_recording(spe_random_recording(1, NEOVERSE_N1, 10), NULL);
	expect_failure(open_with(spe, HIND_CALLS, NULL), HIND_ERR_UNSUPPORTED, "no Intel PT");
}

static void an_address_resolves_to_its_inlined_frames(void **state)
{
	record_subject();
	AUTO_OPENED *recording = open_recording(scratch("subject.data"), NULL);
	AUTO_TEXT struct text branches =
		read_all(recording, HIND_BRANCHES, sizeof(struct hind_branch));
	const struct hind_branch *last =
		(const struct hind_branch *)(branches.bytes + branches.size) - 1;
	uint64_t mark = strtoull(run_ok("nm subject | grep ' mark$'"), NULL, 16);
	struct hind_location frames[4];

	assert_int_equal(hind_resolve(recording, last->tid, last->time, mark, frames, 4,
				      sizeof(*frames), &err),
			 2);
	assert_string_equal(format("%s:%u:%u %s:%u:%u", frames[0].function, frames[0].line,
				   frames[0].inlined, frames[1].function, frames[1].line,
				   frames[1].inlined),
			    "inlined:9:1 work:14:0");
	assert_contains(frames[0].source_file, "/api_subject.c");
	assert_contains(frames[1].dso, "/subject");
	assert_string_equal(frames[0].symbol, "work");
	assert_int_equal(mark - frames[0].symbol_offset,
			 strtoull(run_ok("nm subject | grep ' work$'"), NULL, 16));
	assert_int_equal((uint8_t)read_file(scratch("subject"), NULL)[frames[0].dso_offset], 0x90);

	assert_int_equal(
		hind_resolve(recording, last->tid, 0, mark, frames, 1, sizeof(*frames), &err), 1);
	assert_true(frames[0].inlined);
	assert_int_equal(hind_resolve(recording, last->tid, 0, 8, frames, 4, sizeof(*frames), &err),
			 0);
	assert_string_equal(hind_thread_name(recording, last->tid, last->time), "subject");
	assert_null(hind_thread_name(recording, INT32_MAX, 0));
}

static void a_raw_trace_opens_with_its_code(void **state)
{
	AUTO_MACHINE struct machine machine;
	const struct walker *walker =
		machine_begin_walk(&machine, (struct machine_options){ 0 }, 500);
	machine_save_and_end(&machine);
	write_file(scratch("raw.pt"), machine.cpus[0].encoder.out.bytes,
		   machine.cpus[0].encoder.out.size);
	const char *images[] = {
		format("%s:%#llx", scratch("program"), (unsigned long long)walker->base), NULL
	};
	struct hind_options options = { .size = sizeof(options),
					.flags = HIND_OPEN_RAW,
					.images = images };
	AUTO_OPENED *recording = open_recording(scratch("raw.pt"), &options);
	AUTO_TEXT struct text items =
		read_all(recording, HIND_INSTRUCTIONS, sizeof(struct hind_instruction));

	assert_int_equal(items.size / sizeof(struct hind_instruction), walker->instructions);
}

static void exports_are_those_of_the_command(void **state)
{
	static const char *const formats[][2] = { { "folded", "--weight time --inline" },
						  { "csv", "" },
						  { "parquet", "" },
						  { "pprof", "--weight time --inline" },
						  { "perfetto", "" } };
	AUTO_OPENED *recording = open_busy(NULL);

	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		const char *options[] = { "weight=time", "inline", "tid=101", NULL };
		assert_ok(hind_export(recording, formats[i][0], scratch("ours"), options, &err),
			  &err);
		run_ok("hindtrace export --format %s %s --tid 101 -o theirs && "
		       "test -s ours && cmp ours theirs",
		       formats[i][0], formats[i][1]);
	}
	assert_ok(hind_export(recording, NULL, scratch("out.csv"), NULL, &err), &err);
	run_ok("hindtrace export --format csv | cmp - out.csv");

	/* This recording does not say when it begins and ends, so the share is of its trace. */
	const char *share[] = { "time=50%/2", NULL };
	assert_ok(hind_export(recording, NULL, scratch("half.csv"), share, &err), &err);
	run_ok("hindtrace export --format csv --time 50%%/2 | cmp - half.csv");
}

static int export_with(struct hind_recording *recording, const char *name, const char *option)
{
	return hind_export(recording, name, scratch("refused"), (const char *[]){ option, NULL },
			   &err);
}

static void a_wrong_export_writes_nothing(void **state)
{
	AUTO_OPENED *recording = open_busy(NULL);

	expect_failure(export_with(recording, "foldde", NULL), HIND_ERR_ARGUMENT, "'folded'");
	expect_failure(export_with(recording, "folded", "wieght=time"), HIND_ERR_ARGUMENT,
		       "weight");
	expect_failure(export_with(recording, "folded", "weight"), HIND_ERR_ARGUMENT,
		       "needs a value");
	expect_failure(export_with(recording, "folded", "help"), HIND_ERR_ARGUMENT, "no option");
	expect_failure(export_with(recording, "folded", ""), HIND_ERR_ARGUMENT, "no option");
	expect_failure(hind_export(recording, "folded", scratch("perf.data"), NULL, &err),
		       HIND_ERR_ARGUMENT, "is the input");
	run_ok("! ls -A | grep refused");
}

static void keep_warning(void *context, const char *line)
{
	text_printf(context, "%s\n", line);
}

static void an_export_warns_of_gaps(void **state)
{
	AUTO_TEXT struct text warnings = { 0 };
	struct hind_options options = { .size = sizeof(options),
					.warn = keep_warning,
					.context = &warnings };
	AUTO_OPENED *recording = open_busy(&options);

	run_ok("rm program");
	assert_ok(hind_export(recording, "folded", scratch("out"), NULL, &err), &err);
	assert_contains(text_terminated(&warnings), "/program");
}

static int count_down(void *context, uint64_t done, uint64_t total)
{
	assert_true(done <= total);
	return --*(int *)context == 0;
}

static void progress_can_cancel_any_work(void **state)
{
	int left;
	struct hind_options options = { .size = sizeof(options),
					.progress = count_down,
					.context = &left };
	AUTO_OPENED *recording = open_busy(&options);

	for (enum hind_kind kind = HIND_BRANCHES; kind <= HIND_GAPS; kind++) {
		AUTO_CURSOR *cursor =
			open_cursor(recording, kind, (struct hind_cursor_options){ 0 });
		struct hind_sample room[64];
		ptrdiff_t count;

		left = kind == HIND_SAMPLES ? 1 : 2;
		while ((count = hind_cursor_read(cursor, room, 64, sizeof(*room), &err)) > 0)
			;
		expect_failure(count, HIND_ERR_CANCELLED, "cancelled");
		assert_int_equal(hind_cursor_read(cursor, room, 64, sizeof(*room), NULL), count);
		assert_ok(hind_cursor_seek(cursor, 0, &err), &err);
		AUTO_TEXT struct text items = read_to_end(cursor, sizeof(*room), 64);
		assert_int_equal(items.size > 0, kind <= HIND_CALLS);
	}

	left = 2;
	expect_failure(export_with(recording, "folded", NULL), HIND_ERR_CANCELLED, "cancelled");
	run_ok("! ls -A | grep refused");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failure_says_what_and_where),
		cmocka_unit_test(a_file_that_is_cut_short_gives_what_it_has),
		cmocka_unit_test(options_may_be_older_or_newer),
		cmocka_unit_test(results_may_be_newer),
		cmocka_unit_test(wrong_requests_are_refused),
		cmocka_unit_test(an_address_resolves_to_its_inlined_frames),
		cmocka_unit_test(a_raw_trace_opens_with_its_code),
		cmocka_unit_test(exports_are_those_of_the_command),
		cmocka_unit_test(a_wrong_export_writes_nothing),
		cmocka_unit_test(an_export_warns_of_gaps),
		cmocka_unit_test(progress_can_cancel_any_work),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
