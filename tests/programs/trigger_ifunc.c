/* Calls one function once, as its first argument says. With a second, it then waits for the file
 * "snapshot", unless the call was to the routine that its IFUNC rejected. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

volatile int sink, prefers_first = 1;

__attribute__((noinline)) void chosen(void)
{
	sink = 1;
}

__attribute__((noinline)) void rejected(void)
{
	sink = 2;
}

static void (*resolve_pick(void))(void)
{
	return prefers_first ? chosen : rejected;
}

void pick(void) __attribute__((ifunc("resolve_pick")));

__attribute__((noinline)) void before_call(void)
{
	sink = 3;
}

int main(int count, char **arguments)
{
	const char *scene = arguments[1];
	before_call();
	if (!strcmp(scene, "pick")) {
		pick();
	} else if (!strcmp(scene, "strstr")) {
		sink = !strstr(scene, arguments[0]);
	} else if (!strcmp(scene, "strlen")) {
		sink = (int)strlen(scene);
	} else if (!strcmp(scene, "malloc")) {
		free(malloc(1));
	} else {
		rejected();
		return 0;
	}
	for (int i = 0; count > 2 && i < 30000 && access("snapshot", F_OK); i++)
		usleep(10000);
	return 0;
}
