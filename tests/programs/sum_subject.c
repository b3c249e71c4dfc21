/* Each run takes other paths, by its two numbers: how often, and which case. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define APART __attribute__((noipa))

static volatile unsigned sink;

static inline unsigned mix(unsigned sum, unsigned value)
{
	return (sum ^ value) * 16777619U;
}

static APART void first(unsigned value)
{
	sink += value;
}

static APART void second(unsigned value)
{
	sink ^= value;
}

static APART unsigned spin(unsigned trips, void (*step)(unsigned))
{
	unsigned sum = 1;

	for (unsigned i = 0; i < trips; i++) {
		sum = mix(sum, i);
		step(sum);
	}
#ifdef REBUILT
	sum += sink;
#endif
	return sum;
}

static APART void only_in_odd_cases(void)
{
	sink += spin(7, second);
}

static APART void run_generated_code(void)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, "\x90\x90\xc3", 3);
	((void (*)(void))page)();
}

int main(int count, char **words)
{
	unsigned times = strtoul(words[1], NULL, 10), which = strtoul(words[count - 1], NULL, 10);

	for (unsigned i = 0; i < times; i++)
		sink += spin(10 * which + i % 3, which % 2 ? second : first);
	if (which % 2)
		only_in_odd_cases();
	run_generated_code();
	return 0;
}
