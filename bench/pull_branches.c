/* Pulls every branch of a recording through the public interface, and prints a digest of them. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <hindtrace.h>

enum { BATCH = 512 };

static int pull(struct hind_cursor *cursor, struct hind_error *err)
{
	struct hind_branch batch[BATCH];
	uint64_t branches = 0, sum = 0;
	ptrdiff_t count;

	while ((count = hind_cursor_read(cursor, batch, BATCH, sizeof(batch[0]), err)) > 0) {
		branches += count;
		for (ptrdiff_t i = 0; i < count; i++)
			sum += batch[i].from_ip ^ batch[i].to_ip;
	}
	if (!count)
		printf("%" PRIu64 " branches, sum %" PRIx64 "\n", branches, sum);
	return (int)count;
}

int main(int argc, char **argv)
{
	if (argc != 3 || strcmp(argv[1], "-i") != 0) {
		fputs("usage: pull_branches -i FILE\n", stderr);
		return 2;
	}

	struct hind_error err;
	struct hind_recording *recording = NULL;
	struct hind_cursor *cursor = NULL;
	int failed = hind_open(argv[2], NULL, &err, &recording) < 0 ||
		     hind_cursor_open(recording, HIND_BRANCHES, NULL, &err, &cursor) < 0 ||
		     pull(cursor, &err) < 0;
	if (failed)
		fprintf(stderr, "pull_branches: %s\n", err.message);
	hind_cursor_close(cursor);
	hind_close(recording);
	return failed;
}
