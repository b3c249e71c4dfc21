/* Lists the ten slowest calls of a function in an Intel PT recording. */
#include <inttypes.h>
#include <stdio.h>

#include <hindtrace.h>

enum { SHOWN = 10, BATCH = 256 };

struct ranking {
	struct hind_call calls[SHOWN + 1]; /* slowest first; the last one has dropped out */
	size_t count;
	uint64_t total;
};

static void rank(struct ranking *ranking, const struct hind_call *call)
{
	size_t place = ranking->count;

	for (; place && ranking->calls[place - 1].duration < call->duration; place--)
		ranking->calls[place] = ranking->calls[place - 1];
	ranking->calls[place] = *call;
	ranking->count += ranking->count < SHOWN;
	ranking->total++;
}

static int report(struct hind_cursor *cursor, struct hind_error *err)
{
	struct ranking ranking = { 0 };
	struct hind_call batch[BATCH];
	ptrdiff_t count;

	while ((count = hind_cursor_read(cursor, batch, BATCH, sizeof(batch[0]), err)) > 0)
		for (ptrdiff_t i = 0; i < count; i++)
			if (!(batch[i].flags & HIND_CALL_NO_CALL))
				rank(&ranking, &batch[i]);
	if (count < 0)
		return (int)count;

	printf("%" PRIu64 " calls\n%12s %12s %8s  %s\n", ranking.total, "nanoseconds",
	       "instructions", "tid", "time");
	for (const struct hind_call *call = ranking.calls; call < ranking.calls + ranking.count;
	     call++)
		printf("%12" PRIu64 " %12" PRIu64 " %8d  %" PRIu64 ".%09" PRIu64 "\n",
		       call->duration, call->instructions, call->tid, call->time / 1000000000,
		       call->time % 1000000000);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("usage: slowest_calls RECORDING FUNCTION\n", stderr);
		return 2;
	}

	struct hind_cursor_options options = { .size = sizeof(options), .function = argv[2] };
	struct hind_recording *recording = NULL;
	struct hind_cursor *cursor = NULL;
	struct hind_error err;
	int failed = hind_open(argv[1], NULL, &err, &recording) < 0 ||
		     hind_cursor_open(recording, HIND_CALLS, &options, &err, &cursor) < 0 ||
		     report(cursor, &err) < 0;
	if (failed)
		fprintf(stderr, "slowest_calls: %s\n", err.message);
	hind_cursor_close(cursor);
	hind_close(recording);
	return failed;
}
