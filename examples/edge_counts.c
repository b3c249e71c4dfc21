/* Counts how often each branch of an Intel PT recording went to each target, most often first. */
#include <stdlib.h>

#include "place.h"

enum { BATCH = 512 };

struct edge {
	struct hind_branch first; /* its thread and time tell what was mapped */
	uint64_t count;
};

/* A hash table that is at most half full. */
struct edges {
	struct edge *slots;
	size_t used, room;
};

static struct edge *find(const struct edges *edges, const struct hind_branch *branch)
{
	for (uint64_t at =
		     (branch->from_ip * 31 + branch->to_ip + branch->pid) * 0x9e3779b97f4a7c15 >>
		     32;
	     ; at++) {
		struct edge *edge = &edges->slots[at & (edges->room - 1)];
		if (!edge->count ||
		    (edge->first.from_ip == branch->from_ip && edge->first.to_ip == branch->to_ip &&
		     edge->first.pid == branch->pid))
			return edge;
	}
}

static void grow(struct edges *edges)
{
	struct edges old = *edges;

	edges->room = old.room ? 2 * old.room : 1024;
	edges->slots = calloc(edges->room, sizeof(*edges->slots));
	if (!edges->slots) {
		perror("edge_counts");
		exit(1);
	}
	for (size_t i = 0; i < old.room; i++)
		if (old.slots[i].count)
			*find(edges, &old.slots[i].first) = old.slots[i];
	free(old.slots);
}

static void add(struct edges *edges, const struct hind_branch *branch)
{
	struct edge *edge = find(edges, branch);

	if (edge->count++)
		return;
	edge->first = *branch;
	if (++edges->used > edges->room / 2)
		grow(edges);
}

static int by_falling_count(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;
	return (a->count < b->count) - (a->count > b->count);
}

static int report(struct hind_recording *recording, struct hind_cursor *cursor,
		  struct hind_error *err)
{
	struct edges edges = { 0 };
	struct hind_branch batch[BATCH];
	ptrdiff_t count;

	grow(&edges);
	while ((count = hind_cursor_read(cursor, batch, BATCH, sizeof(batch[0]), err)) > 0)
		for (ptrdiff_t i = 0; i < count; i++)
			if (batch[i].from_ip && batch[i].to_ip)
				add(&edges, &batch[i]);

	qsort(edges.slots, edges.room, sizeof(*edges.slots), by_falling_count);
	for (size_t i = 0; count == 0 && i < edges.used; i++) {
		const struct hind_branch *branch = &edges.slots[i].first;
		printf("%12" PRIu64, edges.slots[i].count);
		print_place(recording, branch->tid, branch->time, branch->from_ip);
		fputs(" =>", stdout);
		print_place(recording, branch->tid, branch->time, branch->to_ip);
		putchar('\n');
	}
	free(edges.slots);
	return (int)count;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: edge_counts RECORDING\n", stderr);
		return 2;
	}

	struct hind_recording *recording = NULL;
	struct hind_cursor *cursor = NULL;
	struct hind_error err;
	int failed = hind_open(argv[1], NULL, &err, &recording) < 0 ||
		     hind_cursor_open(recording, HIND_BRANCHES, NULL, &err, &cursor) < 0 ||
		     report(recording, cursor, &err) < 0;
	if (failed)
		fprintf(stderr, "edge_counts: %s\n", err.message);
	hind_cursor_close(cursor);
	hind_close(recording);
	return failed;
}
