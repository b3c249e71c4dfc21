/* An optimiser moves and copies the code of the lines that end in a comment. */
#define TWICE(x)             \
	do {                 \
		seen += (x); \
		seen += 1;   \
	} while (0)

static volatile unsigned seen;
int values[64];

static inline void note(unsigned value)
{
	seen ^= value; /* inlined twice */
}

__attribute__((noipa)) unsigned hash(int count, unsigned never)
{
	unsigned sum = 1;
	for (int i = 0; i < count; i++) {
		sum = (sum ^ values[i & 63]) * 16777619U;
		if (sum % 7 == 0)
			sum += sum / (i + 1); /* partly hoisted */
		if (sum == never)
			sum -= sum / (i + 1); /* never runs */
	}
	return sum; /* copied */
}

int main(int count, char **arguments)
{
	for (int i = 0; i < 50 * count; i++) {
		note(hash(100, 5));
		TWICE(i); /* a macro */
		note(i);
	}
	return !arguments;
}
