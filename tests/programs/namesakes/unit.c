/* Compiled twice, with another ENTRY and PERIOD. One turn of each period takes a cold path. */

extern volatile int sink;

__attribute__((cold, noinline)) static void complain(int value)
{
	sink = value + PERIOD;
}

__attribute__((always_inline)) static inline int peek(void)
{
	return sink * PERIOD;
}

/* Clang outlines nothing from a function that may not be inlined. */
#ifndef OUTLINED
__attribute__((noinline))
#endif
__attribute__((used)) static int
helper(int turns)
{
	int sum = 0;

	for (int i = 0; i < turns; i++) {
		if (i % PERIOD == 3) {
			complain(i);
			sink = sink * 3 + i;
			sink = sink * 5 + i;
			complain(sink);
		}
		sum += peek();
	}
	return sum + 1;
}

int ENTRY(int turns)
{
	return helper(turns) + 1;
}
