/* Times one pass over a whole recording, and then the function tables of windows of 1% of it.
 * Prints the seconds of the first, and the mean of the others. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <hindtrace.h>

enum { WINDOWS = 10, BATCH = 256 };

static double seconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int read_functions(struct hind_recording *recording, uint64_t start, uint64_t end,
			  struct hind_error *err)
{
	struct hind_cursor_options window = { .size = sizeof(window),
					      .start_time = start,
					      .end_time = end };
	struct hind_function batch[BATCH];
	struct hind_cursor *cursor = NULL;
	ptrdiff_t count = -1;

	if (hind_cursor_open(recording, HIND_FUNCTIONS, &window, err, &cursor) == 0)
		while ((count = hind_cursor_read(cursor, batch, BATCH, sizeof(*batch), err)) > 0)
			continue;
	hind_cursor_close(cursor);
	return (int)count;
}

static int measure(struct hind_recording *recording, struct hind_error *err)
{
	struct hind_totals totals;
	double start = seconds_now();
	if (hind_get_totals(recording, NULL, &totals, sizeof(totals), err) < 0)
		return -1;
	double surveyed = seconds_now();

	uint64_t span = totals.last_time - totals.first_time, length = span / 100, seed = 1;
	if (!length) {
		snprintf(err->message, sizeof(err->message), "the recording spans no time");
		return -1;
	}
	for (int i = 0; i < WINDOWS; i++) {
		seed = seed * 6364136223846793005 + 1442695040888963407;
		uint64_t from = totals.first_time + (seed >> 16) % (span - length);
		if (read_functions(recording, from, from + length, err) < 0)
			return -1;
	}
	printf("%.6f %.6f\n", surveyed - start, (seconds_now() - surveyed) / WINDOWS);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 3 || strcmp(argv[1], "-i") != 0) {
		fputs("usage: window -i FILE\n", stderr);
		return 2;
	}

	struct hind_error err;
	struct hind_recording *recording = NULL;
	int failed = hind_open(argv[2], NULL, &err, &recording) < 0 || measure(recording, &err) < 0;
	if (failed)
		fprintf(stderr, "window: %s\n", err.message);
	hind_close(recording);
	return failed;
}
