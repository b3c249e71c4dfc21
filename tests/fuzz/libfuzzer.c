/* libFuzzer's entry points. $FUZZ_TARGET names the target, and its seeds go to the folder
 * $FUZZ_CORPUS if that is set. Give every path in full, since the current folder changes. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "fuzz/target.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define ADDRESS(name) &name##_target,
static const struct fuzz_target *const targets[] = { FUZZ_TARGETS(ADDRESS) };
static const struct fuzz_target *target;

/* In CPU time. libFuzzer's own limit is by the clock, which a busy machine overruns. */
static const struct itimerval longest_run = { .it_value.tv_sec = 10 };

static void give_up(int number)
{
	(void)number;
	promise_broken("a small input needs little time");
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	(void)count, (void)arguments;
	const char *name = getenv("FUZZ_TARGET"), *corpus = getenv("FUZZ_CORPUS");
	AUTO(seeds_free) seed_list seeds = { 0 };

	for (size_t i = 0; name && i < COUNT_OF(targets); i++)
		if (strcmp(name, targets[i]->name) == 0)
			target = targets[i];
	if (!target) {
		fputs("set FUZZ_TARGET to one of the names in tests/fuzz/target.h\n", stderr);
		exit(2);
	}
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = give_up }, NULL);
	fuzz_begin(target, &seeds);
	for (size_t i = 0; corpus && i < seeds.count; i++)
		write_file(format("%s/seed-%zu", corpus, i), seeds.items[i].bytes,
			   seeds.items[i].size);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	size_t strings = kept_string_count();

	setitimer(ITIMER_PROF, &longest_run, NULL);
	target->run(span_of(bytes, size, false));
	setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
	/* After an input that leaves anything allocated, libFuzzer searches the heap for leaks. */
	forget_strings(strings);
	return 0;
}
