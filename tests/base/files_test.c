/* Input and output. */
#include <errno.h>
#include <fcntl.h>

#include "base/input.h"
#include "base/output.h"
#include "support/test.h"

static struct output start_replacing(const char *folder)
{
	struct hind_error err;
	struct output output;

	run_ok("mkdir %s && printf old >%s/file", folder, folder);
	assert_ok(output_create(scratch(format("%s/file", folder)), &err, &output), &err);
	assert_ok(output_write(&output, "new", 3, &err), &err);
	assert_string_equal(read_file(output.name, NULL), "old");
	return output;
}

static void expect_files(const char *folder, const char *expected)
{
	assert_string_equal(run_ok("cd %s && grep -H '' *", folder), expected);
}

static void a_file_takes_its_name_when_it_is_complete(void **state)
{
	struct hind_error err;
	struct output output = start_replacing("committed");
	assert_ok(output_commit(&output, &err), &err);
	output_close(&output);
	expect_files("committed", "file:new\n");
}

static void an_abandoned_file_leaves_the_old_one(void **state)
{
	struct output output = start_replacing("abandoned");
	output_close(&output);
	expect_files("abandoned", "file:old\n");
}

static void a_published_file_keeps_a_backup_and_can_grow(void **state)
{
	struct hind_error err;
	struct output output = start_replacing("published");
	assert_ok(output_publish(&output, ".old", &err), &err);
	assert_ok(output_write(&output, "er", 2, &err), &err);
	output_close(&output);
	expect_files("published", "file:newer\nfile.old:old\n");
}

static void failures_name_the_file_and_the_cause(void **state)
{
	struct hind_error err;
	struct output output;
	struct input input;

	assert_int_equal(output_create(scratch("absent/file"), &err, &output), HIND_ERR_SYSTEM);
	assert_contains(err.message, "absent/file: No such file");
	assert_int_equal(input_open(scratch("absent"), &err, &input), HIND_ERR_SYSTEM);
	assert_int_equal(err.system_errno, ENOENT);
	assert_int_equal(input_open("/dev/null", &err, &input), HIND_ERR_ARGUMENT);

	AUTO_TEXT struct text text = { .failed = true };
	output = output_to_descriptor(-1, "nowhere");
	assert_int_equal(output_drain(&output, &text, &err), HIND_ERR_MEMORY);
	assert_int_equal(output_write(&output, "x", 1, &err), HIND_ERR_SYSTEM);
	assert_contains(err.message, "cannot write nowhere");
}

static void a_pipe_can_be_read_at_any_position(void **state)
{
	struct hind_error err;
	struct input input;
	int ends[2];
	char bytes[4] = "";

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], "0123456789", 10), 10);
	close(ends[1]);
	assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
	assert_ok(input_open("-", &err, &input), &err);

	assert_int_equal(input.size, 10);
	assert_ok(read_exactly(input.fd, input.name, 7, bytes, 3, &err), &err);
	assert_string_equal(bytes, "789");
	assert_int_equal(read_exactly(input.fd, input.name, 8, bytes, 3, &err), HIND_ERR_FORMAT);
	assert_contains(err.message, "standard input shrank");
	close(input.fd);
}

static void standard_input_starts_where_its_file_stands(void **state)
{
	struct hind_error err;
	struct input input;
	char bytes[4] = "";

	write_text("digits", "0123456789");
	AUTO_CLOSE int fd = open(scratch("digits"), O_RDONLY);
	assert_int_equal(dup2(fd, STDIN_FILENO), STDIN_FILENO);
	assert_int_equal(lseek(STDIN_FILENO, 7, SEEK_SET), 7);
	assert_ok(input_open("-", &err, &input), &err);

	assert_int_equal(input.size, 3);
	assert_ok(read_exactly(input.fd, input.name, 0, bytes, 3, &err), &err);
	assert_string_equal(bytes, "789");
	close(input.fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_takes_its_name_when_it_is_complete),
		cmocka_unit_test(an_abandoned_file_leaves_the_old_one),
		cmocka_unit_test(a_published_file_keeps_a_backup_and_can_grow),
		cmocka_unit_test(failures_name_the_file_and_the_cause),
		cmocka_unit_test(a_pipe_can_be_read_at_any_position),
		cmocka_unit_test(standard_input_starts_where_its_file_stands),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
