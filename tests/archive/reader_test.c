/* Archives that hindtrace did not write, or that have suffered since. */
#include "archive/limits.h"
#include "archive/reader.h"
#include "archive/writer.h"
#include "support/spe.h"

/* Leaves the archive `packed`, its members in `tree`, and what script prints in `expected`. The
 * archive holds the recording's name and date, so both are fixed. */
static void pack(void)
{
	need_program("zstd");
	run_ok("rm -rf tree && mkdir tree && cp %s fixed && touch -d @1700000000 fixed && "
	       "hindtrace archive -i fixed -o packed && "
	       "hindtrace script -i packed >expected && test -s expected && tar -xf packed -C tree",
	       spe_random_recording(1, NEOVERSE_N1, 20000));
}

static void expect_refusal(const char *name, const char *reason)
{
	struct outcome outcome = run("hindtrace info -i %s", name);

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, name);
	assert_contains(outcome.err, reason);
}

static void names_links_and_types_write_nothing(void **state)
{
	pack();
	run_ok("mkdir -p room/temporary room/work extra && cd extra && echo text >file && "
	       "ln -s ~/room link && ln file hard && mkfifo fifo && cp file $(printf %%0200d 0) && "
	       "tar -cf ../odd.tar * && for name in ../escaped files/../../escaped link/escaped "
	       "perf.data/../../escaped ~/room/escaped; do "
	       "tar -Prf ../odd.tar --transform \"s|.*|$name|\" file; done && "
	       "tar -rf ../odd.tar -C ../tree . && zstd -q ../odd.tar");

	run_ok("cd room/work && TMPDIR=~/room/temporary hindtrace script -i ~/odd.tar.zst >~/actual");
	run_ok("cmp actual expected");
	assert_string_equal(run_ok("find room | sort"), "room\nroom/temporary\nroom/work\n");
}

static void a_link_cannot_stand_for_the_recording(void **state)
{
	pack();
	run_ok("mv tree/perf.data outside && ln -s ~/outside tree/perf.data && "
	       "tar --zstd -cf linked -C tree .");
	expect_refusal("linked", "lacks its member perf.data");
}

static void other_formats_of_tar_are_read(void **state)
{
	pack();
	run_ok("for format in pax ustar gnu; do tar --zstd -H $format -cf again -C tree . && "
	       "hindtrace script -i again | cmp - expected || exit; done");
}

static void newer_versions_and_other_files_are_refused(void **state)
{
	pack();
	run_ok("sed -i '1s/1/2/' tree/hindtrace-archive && tar --zstd -cf newer -C tree . && "
	       "zstd -qo bare expected");
	expect_refusal("newer", "version 2, and this hindtrace reads only up to version 1");
	expect_refusal("bare", "holds neither a recording");
}

static void a_member_past_the_limit_is_refused_by_its_header(void **state)
{
	need_program("zstd");
	run_ok("mkdir big && truncate -s 100G big/perf.data && tar --zstd -Scf huge.zst -C big perf.data && rm -r big");
	expect_refusal("huge.zst", "more than the limit");
}

static void what_shrinks_past_the_limit_is_still_read_back(void **state)
{
	struct hind_error err;
	struct input zeros, packed;
	struct output output;
	struct open_archive *archive;
	AUTO(archive_plan_free) struct archive_plan plan = { 0 };

	run_ok("truncate -s %d zeros", ARCHIVE_ALLOWANCE + (8 << 20));
	assert_ok(input_open(scratch("zeros"), &err, &zeros), &err);
	archive_plan_recording(&plan, "odd\t%41\n\xff", 7);
	archive_plan_part(&plan, "", &zeros);
	assert_ok(output_create(scratch("small"), &err, &output), &err);
	assert_ok(archive_write(&plan, &output, (struct progress){ 0 }, &err), &err);
	assert_ok(output_commit(&output, &err), &err);
	output_close(&output);

	assert_ok(input_open(scratch("small"), &err, &packed), &err);
	assert_ok(archive_open(&packed, &err, &archive), &err);
	assert_int_equal(archive->damage.status, 0);
	assert_string_equal(archive->recording_name, "odd\t%41\n\xff");
	assert_int_equal(lseek(archive->parts.items[0].fd, 0, SEEK_END), zeros.size);
	archive_close(archive);
	close(packed.fd);
	close(zeros.fd);
}

static void no_cut_or_changed_byte_goes_unnoticed(void **state)
{
	uint64_t seed = 7;
	size_t size;
	unsigned partial = 0;

	pack();
	const char *bytes = read_file(scratch("packed"), &size);
	AUTO_FREE char *changed = malloc(size);
	assert_non_null(changed);
	for (int round = 0; round < 24; round++) {
		size_t at = 4 + random_below(&seed, round < 8 ? 400 : size - 4);
		memcpy(changed, bytes, size);
		changed[at] ^= 0x55;
		write_file(scratch("hurt"), changed, round % 2 ? at : size);

		struct outcome outcome = run("hindtrace script -i hurt >actual");
		if (!outcome.status)
			run_ok("cmp actual expected");
		else
			assert_true(outcome.status == 1 || outcome.status == 3);
		assert_true(outcome.status || round % 2 == 0);
		partial += outcome.status == 3;
	}
	assert_true(partial > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_links_and_types_write_nothing),
		cmocka_unit_test(a_link_cannot_stand_for_the_recording),
		cmocka_unit_test(other_formats_of_tar_are_read),
		cmocka_unit_test(newer_versions_and_other_files_are_refused),
		cmocka_unit_test(a_member_past_the_limit_is_refused_by_its_header),
		cmocka_unit_test(what_shrinks_past_the_limit_is_still_read_back),
		cmocka_unit_test(no_cut_or_changed_byte_goes_unnoticed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
