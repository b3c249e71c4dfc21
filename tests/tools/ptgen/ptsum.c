/* Sums up the text of `script -F tid,ip,addr` (branches) or `-F tid,ip` (instructions) for each
 * thread, as a .truth file does. Any other line counts as an error. */
#include <stdlib.h>
#include <string.h>

#include "truth.h"

static void add_sample(struct ground_truth *truth, const char *addresses)
{
	char *rest;
	uint64_t from = strtoull(addresses, &rest, 16);
	const char *arrow = strchr(rest, '>');

	if (!arrow) {
		truth->instructions++;
		truth->ip_sum += from;
		return;
	}
	/* Where tracing starts or ends, one of the two is 0. */
	uint64_t to = strtoull(arrow + 1, NULL, 16);
	if (from && to)
		truth_add_branch(truth, from, to);
}

int main(void)
{
	static struct ground_truth threads[TRUTH_MAX_THREADS];
	uint64_t errors = 0, overflows = 0;
	char line[1024], *rest;

	while (fgets(line, sizeof(line), stdin)) {
		uint64_t number = strtoull(line, &rest, 10) - TRUTH_PID;
		if (number < TRUTH_MAX_THREADS)
			add_sample(&threads[number], rest);
		else if (strstr(line, "Overflow packet"))
			overflows++;
		else if (errors++ < 5)
			fputs(line, stderr);
	}
	for (int i = 0; i < TRUTH_MAX_THREADS; i++) {
		if (!threads[i].instructions && !threads[i].branches)
			continue;
		truth_print(stdout, "thread", TRUTH_PID + i, &threads[i]);
		putchar('\n');
	}
	printf("errors %" PRIu64 " overflows %" PRIu64 "\n", errors, overflows);
	return errors != 0;
}
