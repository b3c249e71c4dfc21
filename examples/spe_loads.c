/* Sorts the loads of an Arm SPE recording into ranges of latency, and shows the slowest of each. */
#include "place.h"

enum { RANGES = 33, BATCH = 256 };

struct range {
	uint64_t loads, l1_misses;
	struct hind_sample slowest; /* its numbers only: what it pointed to is gone */
};

static void add(struct range *ranges, const struct hind_sample *load)
{
	struct range *range = ranges;

	for (uint32_t latency = load->spe.total_latency; latency; latency /= 2)
		range++;
	if (!range->loads++ || load->spe.total_latency > range->slowest.spe.total_latency)
		range->slowest = *load;
	range->l1_misses += (load->spe.events & HIND_SPE_L1D_REFILL) != 0;
}

static int report(struct hind_recording *recording, struct hind_cursor *cursor,
		  struct hind_error *err)
{
	struct range ranges[RANGES] = { 0 };
	struct hind_sample batch[BATCH];
	ptrdiff_t count;

	while ((count = hind_cursor_read(cursor, batch, BATCH, sizeof(batch[0]), err)) > 0)
		for (ptrdiff_t i = 0; i < count; i++)
			if (batch[i].spe.operation == HIND_SPE_LOAD)
				add(ranges, &batch[i]);
	if (count < 0)
		return (int)count;

	printf("%11s %10s %10s  %s\n", "cycles", "loads", "L1 misses", "slowest");
	for (unsigned i = RANGES; i--;) {
		const struct hind_sample *slowest = &ranges[i].slowest;
		uint64_t end = UINT64_C(1) << i;
		if (!ranges[i].loads)
			continue;
		printf("%5" PRIu64 "-%-5" PRIu64 " %10" PRIu64 " %10" PRIu64 "  %" PRIu32 " at",
		       end / 2, end - 1, ranges[i].loads, ranges[i].l1_misses,
		       slowest->spe.total_latency);
		print_place(recording, slowest->tid, slowest->time, slowest->ip);
		putchar('\n');
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: spe_loads RECORDING\n", stderr);
		return 2;
	}

	struct hind_recording *recording = NULL;
	struct hind_cursor *cursor = NULL;
	struct hind_error err;
	int failed = hind_open(argv[1], NULL, &err, &recording) < 0 ||
		     hind_cursor_open(recording, HIND_SAMPLES, NULL, &err, &cursor) < 0 ||
		     report(recording, cursor, &err) < 0;
	if (failed)
		fprintf(stderr, "spe_loads: %s\n", err.message);
	hind_cursor_close(cursor);
	hind_close(recording);
	return failed;
}
