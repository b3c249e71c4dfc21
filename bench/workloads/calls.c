/* Makes as many million calls as its argument says, of many lengths and depths: it serves requests
 * that fill and search a tree, and now and then rebuild it. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

enum { KEYS = 1 << 12, REBUILD_EVERY = 5000 };

struct node {
	unsigned key;
	struct node *children[2];
};

static struct node nodes[KEYS], *root;
static unsigned used, seed = 1;
static unsigned long long calls;

APART static unsigned next_key(void)
{
	calls++;
	seed = seed * 1664525 + 1013904223;
	return (seed >> 8) % KEYS;
}

APART static int compare(unsigned a, unsigned b)
{
	calls++;
	return (a > b) - (a < b);
}

APART static struct node *insert(struct node *node, unsigned key) // NOLINT(misc-no-recursion)
{
	calls++;
	if (!node) {
		nodes[used] = (struct node){ .key = key };
		return &nodes[used++];
	}
	int order = compare(key, node->key);
	if (order)
		node->children[order > 0] = insert(node->children[order > 0], key);
	return node;
}

APART static void rebuild(void)
{
	root = NULL;
	used = 0;
	for (int i = 0; i < KEYS / 4; i++)
		root = insert(root, next_key());
}

APART static void serve(unsigned long long request)
{
	for (unsigned left = 1 + next_key() % 8; left; left--)
		root = insert(root, next_key());
	if (request % REBUILD_EVERY == REBUILD_EVERY / 2)
		rebuild();
}

int main(int argc, char **argv)
{
	unsigned long long wanted = 1000000 * (argc > 1 ? strtoull(argv[1], NULL, 10) : 1);

	for (unsigned long long request = 0; calls < wanted; request++)
		serve(request);
	return printf("%u keys\n", used) < 0;
}
