// Makes the system call of scenes.c from a destructor that an exception runs, a lambda and a
// thread.
#include <algorithm>
#include <functional>
#include <stdexcept>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "scenes.h"

SCENE void probe()
{
	syscall(SYS_getppid);
	STAY();
}

struct guard {
	~guard()
	{
		probe();
	}
};

SCENE void thrower(int depth)
{
	guard held;
	if (!depth)
		throw std::runtime_error("deep enough");
	thrower(depth - 1);
}

SCENE void catcher()
{
	try {
		thrower(2);
	} catch (const std::exception &) {
		probe();
	}
}

int main()
{
	std::vector<int> numbers = { 3, 1, 2 };
	std::function<bool(int, int)> less = [](int left, int right) {
		probe();
		return left < right;
	};
	std::sort(numbers.begin(), numbers.end(), less);
	catcher();
	std::thread(catcher).join();
}
