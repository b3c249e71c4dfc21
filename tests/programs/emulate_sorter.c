/* Runs the same instructions every time: it has no C library, so not even its
 * environment counts. */
static unsigned numbers[500];

static int ascending(unsigned a, unsigned b)
{
	return a < b;
}

static void sort(unsigned *items, int count, int (*before)(unsigned, unsigned))
{
	if (count < 2)
		return;
	int split = 0;
	for (int i = 0; i < count; i++) {
		if (i == count - 1 || before(items[i], items[count - 1])) {
			unsigned item = items[i];
			items[i] = items[split];
			items[split++] = item;
		}
	}
	sort(items, split - 1, before);
	sort(items + split, count - split, before);
}

void start(void)
{
	for (unsigned i = 0; i < 500; i++)
		numbers[i] = i * 2654435761U;
	sort(numbers, 500, ascending);
	__asm__ volatile("syscall" : : "a"(231), "D"(0));
}
