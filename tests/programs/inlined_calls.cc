// Has inlined calls, C++ names, and calls through the PLT, one of them to an indirect function.
#include <cstdlib>
#include <cstring>

namespace shapes
{
inline __attribute__((always_inline)) long square(long side)
{
	return side * side;
}

__attribute__((noinline)) long area(int count)
{
	long sum = 0;
	for (volatile int side = 0; side < count; side = side + 1)
		sum += square(side);
	return sum;
}
} // namespace shapes

int main(int, char **arguments)
{
	return shapes::area(static_cast<int>(strlen(arguments[0])) + atoi("40")) == 0;
}
