/* Two functions with the same instructions, of which one misses the cache. The argument is the
 * rounds in a call, of about 250 instructions each. */
#include <stdint.h>
#include <stdlib.h>

enum { LINES = 1 << 20, WORDS_PER_LINE = 16, ALL_ROUNDS = 3000000 };

static inline __attribute__((always_inline)) void *walk(void *at, long rounds)
{
	while (rounds--) {
		at = *(void **)at;
		uintptr_t value = (uintptr_t)at;
		for (int i = 0; i < 40; i++)
			__asm__ volatile("" : "+r"(value) : "r"(i * 3), "r"(i ^ 5));
	}
	return at;
}

static __attribute__((noipa)) void *misses(void *at, long rounds)
{
	return walk(at, rounds);
}

static __attribute__((noipa)) void *hits(void *at, long rounds)
{
	return walk(at, rounds);
}

int main(int count, char **arguments)
{
	long rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 1;
	void **lines = malloc(sizeof(void *) * LINES * WORDS_PER_LINE), *itself = &itself;
	for (size_t i = 0; i < LINES; i++)
		lines[i * WORDS_PER_LINE] =
			lines + (i * 1664525 + 1013904223) % LINES * WORDS_PER_LINE;
	void *at = lines;
	for (long i = 0; i < ALL_ROUNDS / rounds; i++) {
		at = misses(at, rounds);
		hits(itself, rounds);
	}
	return !at;
}
