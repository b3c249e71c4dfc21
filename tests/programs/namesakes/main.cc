/* Functions that share a name. Each is called another number of times. */

#define APART __attribute__((noinline, used))

extern "C" {
int first(int turns), second(int turns);
volatile int sink;
}

__attribute__((always_inline)) inline void touch(int value)
{
	sink = value;
}

__attribute__((always_inline)) inline void touch(double value)
{
	sink = int(value) + sink;
}

APART int refuse(int value)
{
	if (value == 1)
		throw 1;
	return value + sink;
}

APART int work(int value)
{
	touch(value);
	try {
		return refuse(value) + 1;
	} catch (int) {
		return sink;
	}
}

APART int work(double value)
{
	touch(value);
	try {
		return refuse(int(value)) + 2;
	} catch (int) {
		return sink + 2;
	}
}

struct Base {
	APART int get() { return sink; }
	APART int get() const { return sink + 1; }
};

struct Middle : virtual Base {
	APART Middle() { sink = 1; }
};

struct Top : Middle {
};

int main(int count, char **)
{
	for (int i = 0; i < 3 * count; i++)
		work(i);
	for (int i = 0; i < 5 * count; i++)
		work(1.0 * i);

	Middle middle;
	Top tops[2];
	sink = middle.get() + static_cast<const Middle &>(tops[0]).get() +
	       static_cast<const Middle &>(tops[1]).get();
	sink = first(21 * count) + second(20 * count) + second(20 * count);
}
