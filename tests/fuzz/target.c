#include "fuzz/target.h"

#include <fcntl.h>
#include <stdio.h>

/* The command's main(), renamed by CMake. */
int hindtrace_main(int count, char **arguments);

/* libtraceevent drops a few bytes when it parses some formats, even valid ones. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent";
}
/* NOLINTEND(bugprone-reserved-identifier) */

void fuzz_begin(const struct fuzz_target *target, seed_list *seeds)
{
	promise(chdir(scratch("")) == 0);
	setenv("HOME", scratch(""), true);
	unsetenv("PERF_BUILDID_DIR");
	unsetenv("DEBUGINFOD_URLS");
	target->prepare(seeds);
}

void seeds_free(seed_list *seeds)
{
	vec_for_each(seed, seeds)
		text_free(seed);
	vec_free(seeds);
}

void seed_bytes(seed_list *seeds, unsigned choices, const void *bytes, size_t size)
{
	for (unsigned choice = 0; choice < max_u64(choices, 1); choice++) {
		struct text seed = { 0 };
		if (choices)
			text_char(&seed, (char)choice);
		text_bytes(&seed, bytes, size);
		promise(!seed.failed && vec_push(seeds, seed));
	}
}

void seed_file(seed_list *seeds, unsigned choices, const char *name)
{
	size_t size;
	const char *bytes = read_file(name, &size);
	seed_bytes(seeds, choices, bytes, size);
}

void promise_broken(const char *what)
{
	dprintf(STDERR_FILENO, "this does not hold: %s\n", what);
	abort();
}

/* Descriptor 2 stays as it is, for the sanitizers. */
static int run_quietly(int count, char **words, size_t *message_size)
{
	AUTO_CLOSE int usual_output = dup(STDOUT_FILENO);
	AUTO_CLOSE int sink = open("/dev/null", O_WRONLY);
	AUTO_FREE char *messages = NULL;
	FILE *usual_errors = stderr;

	stderr = open_memstream(&messages, message_size);
	promise(stderr && dup2(sink, STDOUT_FILENO) >= 0);
	int status = hindtrace_main(count, words);
	fclose(stderr);
	stderr = usual_errors;
	promise(dup2(usual_output, STDOUT_FILENO) >= 0);
	if (strstr(messages, "hindtrace: out of memory"))
		promise_broken("a small input needs little memory");
	return status;
}

void fuzz_command(const char *arguments, const char *files)
{
	char line[512], *words[32] = { 0 };
	int count = 0;
	size_t message_size;

	snprintf(line, sizeof(line), "hindtrace %s %s --jobs 1", arguments, files);
	for (char *rest = line; rest;)
		words[count++] = strsep(&rest, " ");
	int status = run_quietly(count, words, &message_size);
	promise(status >= 0 && status <= 3);
	promise(status == 0 || message_size > 0);
}

void fuzz_specimen_command(enum specimen specimen, uint8_t choice)
{
	fuzz_command(specimen_command(specimen, choice % specimen_command_count(specimen)),
		     SPECIMEN_FILES);
}
