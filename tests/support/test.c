#include "support/test.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/vec.h"

static VEC(char *) kept_strings;
static char scratch_folder[4096];

static const char *keep(char *string)
{
	if (!string || !vec_push(&kept_strings, string))
		abort();
	return string;
}

size_t kept_string_count(void)
{
	return kept_strings.count;
}

void forget_strings(size_t count)
{
	while (kept_strings.count > count)
		free(kept_strings.items[--kept_strings.count]);
}

static const char *format_list(const char *pattern, va_list arguments)
{
	char *string;
	return keep(vasprintf(&string, pattern, arguments) < 0 ? NULL : string);
}

#define FORMAT_ARGUMENTS(result, pattern)                       \
	va_list arguments;                                      \
	va_start(arguments, pattern);                           \
	const char *(result) = format_list(pattern, arguments); \
	va_end(arguments)

const char *format(const char *pattern, ...)
{
	FORMAT_ARGUMENTS(string, pattern);
	return string;
}

void fail_test(const char *format, ...)
{
	FORMAT_ARGUMENTS(message, format);
	fprintf(stderr, "%s\n", message);
	_fail(__FILE__, __LINE__);
	abort();
}

void skip_test(const char *reason)
{
	print_message("skipped: %s\n", reason);
	_skip(__FILE__, __LINE__);
	abort();
}

void assert_ok(int status, const struct hind_error *err)
{
	if (status)
		fail_test("status %d: %s", status, err->message);
}

void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_test("\"%s\" is not in:\n%.4000s", part, text);
}

void assert_same_lines(const char *actual, const char *expected)
{
	for (size_t line = 1; *actual || *expected; line++) {
		int got = strcspn(actual, "\n"), wanted = strcspn(expected, "\n");
		if (got != wanted || memcmp(actual, expected, got + 1) != 0)
			fail_test("line %zu differs\n     got: %.*s\nexpected: %.*s", line, got,
				  actual, wanted, expected);
		actual += got + (actual[got] != '\0');
		expected += wanted + (expected[wanted] != '\0');
	}
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static void remove_scratch_folder(void)
{
	nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch(const char *name)
{
	if (!*scratch_folder) {
		const char *parent = getenv("TMPDIR");
		snprintf(scratch_folder, sizeof(scratch_folder), "%s/hindtrace-test-XXXXXX",
			 parent ? parent : "/tmp");
		assert_non_null(mkdtemp(scratch_folder));
		atexit(remove_scratch_folder);
	}
	return format("%s/%s", scratch_folder, name);
}

void write_file(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "wb");
	if (!file || (size && fwrite(bytes, size, 1, file) != 1) || fclose(file))
		fail_test("cannot write %s", path);
}

void write_text(const char *name, const char *text)
{
	write_file(scratch(name), text, strlen(text));
}

const char *read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "rb");
	if (!file)
		fail_test("cannot read %s", path);

	struct text contents = { 0 };
	char block[1 << 16];
	for (size_t got; (got = fread(block, 1, sizeof(block), file));)
		text_bytes(&contents, block, got);
	fclose(file);
	text_terminated(&contents);
	assert_false(contents.failed);
	if (size)
		*size = contents.size;
	return keep(contents.bytes);
}

const char *shared_file(const char *relative_path)
{
	if (access(SHARED_DIR "/recordings", F_OK))
		skip_test("the real recordings are absent");
	return format("%s/%s", SHARED_DIR, relative_path);
}

void need_program(const char *name)
{
	if (run("command -v %s", name).status)
		skip_test(format("%s is not installed", name));
}

void need_full_run(void)
{
	if (getenv("HINDTRACE_QUICK"))
		skip_test("left to ./dev test --all");
}

void need_heavy_program(const char *name)
{
	need_full_run();
	need_plain_build();
	need_program(name);
}

void need_perf(void)
{
	need_program("perf");
	if (!strstr(run_ok("perf --version"), "version 6.1."))
		skip_test("the text is that of perf 6.1");
}

void need_plain_build(void)
{
	if (*SANITIZERS)
		skip_test("this build has sanitizers");
}

/* Empties the folder that shell.sh describes. Gives what the files in it say, but for @status. */
static const char *take_failures(int status)
{
	const char *folder = scratch(".failures"), *failures = "";
	DIR *files = opendir(folder);

	for (struct dirent *file; files && (file = readdir(files));) {
		const char *name = file->d_name, *path = format("%s/%s", folder, name);
		if (*name == '.')
			continue;
		if (strncmp(name, "status.", strlen("status.")) != 0)
			failures = format("%sa crash or a sanitizer's report:\n%.6000s\n", failures,
					  read_file(path, NULL));
		else if (strcmp(name, format("status.%d", status)) != 0)
			failures =
				format("%sstatus %s was hidden\n", failures, strchr(name, '.') + 1);
		remove(path);
	}
	if (files)
		closedir(files);
	return failures;
}

static struct outcome run_command(const char *command)
{
	const char *shell = SOURCE_DIR "/tests/support/shell.sh",
		   *programs = TOOLS_BUILD_DIR "/bin";
	const char *words[] = { "bash", "--posix", shell, scratch(""), programs, command, NULL };
	pid_t child;
	int status;

	mkdir(scratch(".failures"), 0777);
	if (posix_spawnp(&child, "bash", NULL, NULL, (char **)words, environ) ||
	    TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child)
		fail_test("cannot run bash");
	struct outcome outcome = {
		.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
		.out = read_file(scratch(".stdout"), NULL),
		.err = read_file(scratch(".stderr"), NULL),
	};
	const char *failures = take_failures(outcome.status);
	if (*failures)
		fail_test("%sin: %s\n%.4000s", failures, command, outcome.err);
	return outcome;
}

struct outcome run(const char *pattern, ...)
{
	FORMAT_ARGUMENTS(command, pattern);
	return run_command(command);
}

static struct outcome run_to_status(int status, const char *command)
{
	struct outcome outcome = run_command(command);
	if (outcome.status != status)
		fail_test("status %d from: %s\n%.2000s\n%.4000s", outcome.status, command,
			  outcome.out, outcome.err);
	return outcome;
}

struct outcome run_expecting(int status, const char *pattern, ...)
{
	FORMAT_ARGUMENTS(command, pattern);
	return run_to_status(status, command);
}

const char *run_ok(const char *pattern, ...)
{
	FORMAT_ARGUMENTS(command, pattern);
	return run_to_status(0, command).out;
}

uint64_t rounds_or(uint64_t usual)
{
	const char *asked = getenv("HINDTRACE_ROUNDS");
	return asked ? strtoull(asked, NULL, 10) : usual;
}

/* SplitMix64. */
uint64_t random_next(uint64_t *seed)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15;
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return random_next(seed) % limit;
}
