/* A little JIT compiler. Usage: jit_scenes SCENE LIST, where LIST says how it names its code:
 * "map", or a jitdump stamped by "tsc", "monotonic", "realtime" or "zero". It prints its id. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, NOP = 0x90, RET = 0xc3, LOAD_EAX = 0xb8, CALL = 0xe8 };
enum { ALL_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC };

static const char *list;
static int list_fd;

static uint64_t stamp(void)
{
	struct timespec now;

	if (strcmp(list, "zero") == 0)
		return 0;
	if (strcmp(list, "tsc") == 0)
		return __builtin_ia32_rdtsc();
	clock_gettime(strcmp(list, "realtime") == 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void put(const void *bytes, size_t size)
{
	if (write(list_fd, bytes, size) != (ssize_t)size)
		exit(1);
}

static void open_list(void)
{
	int is_map = strcmp(list, "map") == 0;
	char path[64];

	snprintf(path, sizeof(path), is_map ? "/tmp/perf-%d.map" : "lists/jit-%d.dump", getpid());
	list_fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	if (is_map)
		return;
	put((uint32_t[]){ 0x4a695444, 1, 40, 62, 0, getpid() }, 24);
	put((uint64_t[]){ stamp(), strcmp(list, "tsc") == 0 }, 16);
	if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, list_fd, 0) == MAP_FAILED)
		exit(1);
}

static void announce(const char *name, const uint8_t *code, size_t size)
{
	static uint64_t index;

	if (strcmp(list, "map") == 0) {
		dprintf(list_fd, "%lx %zx %s\n", (unsigned long)code, size, name);
		return;
	}
	put((uint32_t[]){ 0, 56 + strlen(name) + 1 + size }, 8);
	put((uint64_t[]){ stamp(), getpid() * 0x100000001ULL, (uintptr_t)code, (uintptr_t)code,
			  size, index++ },
	    48);
	put(name, strlen(name) + 1);
	put(code, size);
}

static void call(const uint8_t *code, int times)
{
	while (times--)
		((int (*)(void))code)();
}

/* A function of @count nops and two more instructions. */
static void compile(const char *name, uint8_t *code, size_t count, int32_t value)
{
	memset(code, NOP, count);
	code[count] = LOAD_EAX;
	memcpy(code + count + 1, &value, sizeof(value));
	code[count + 5] = RET;
	announce(name, code, count + 6);
}

static void reuse(uint8_t *code)
{
	compile("first", code, 0, 1);
	call(code, 1);
	compile("second", code, 0, 2);
	call(code, 2);
	compile("third", code, 40, 3);
	call(code, 1);
	/* What was logged is no longer what runs: this jumps over all the nops. */
	memcpy(code, (uint8_t[]){ 0xeb, 38 }, 2);
	call(code, 2);
}

/* The caller stays, in the same page, and calls directly. */
static void reuse_callee(uint8_t *code)
{
	int32_t distance = 100 - 5;

	compile("caller", code, 5, 0);
	*code = CALL;
	memcpy(code + 1, &distance, sizeof(distance));
	compile("first", code + 100, 0, 1);
	call(code, 1);
	compile("second", code + 100, 0, 2);
	call(code, 2);
}

/* `wide` runs through three pages, and calls `leaf` from the second. */
static void span(uint8_t *code)
{
	uint8_t *wide = code + PAGE - 100, *site = wide + 200;
	int32_t distance = code - (site + 5);

	compile("leaf", code, 0, 1);
	compile("wide", wide, PAGE + 200, 2);
	*site = CALL;
	memcpy(site + 1, &distance, sizeof(distance));
	call(wide, 2);
	wide[PAGE + 201]++;
	call(wide, 3);
}

static void fork_child(uint8_t *code)
{
	compile("inherited", code, 30, 1);
	compile("left_to_child", code + PAGE, 30, 2);
	call(code, 1);
	if (fork() == 0) {
		open_list();
		compile("of_child", code + 100, 30, 3);
		call(code + 100, 4);
		call(code, 2);
		call(code + PAGE, 5);
		_exit(0);
	}
	wait(NULL);
	/* The child never saw this one. */
	memset(code, 0xfc, 35);
	announce("after_fork", code, 36);
	call(code, 6);
}

__attribute__((noinline)) int patched(void)
{
	__asm__ volatile("");
	return 0x11223344;
}

static void patch(void)
{
	uint8_t *code = (uint8_t *)patched;

	call(code, 1);
	if (mprotect(code - (uintptr_t)code % PAGE, 2 * PAGE, ALL_ACCESS))
		exit(1);
	while (*code != 0x44)
		code++;
	*code = 0x55;
	call((uint8_t *)patched, 2);
}

/* Generated code takes the very place of a library's function. */
static void unload(void)
{
	void *library = dlopen("./library.so", RTLD_NOW);
	uint8_t *code = dlsym(library, "in_library");

	call(code, 1);
	dlclose(library);
	if (mmap(code - (uintptr_t)code % PAGE, 2 * PAGE, ALL_ACCESS,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		exit(1);
	compile("successor", code, 3, 1);
	call(code, 2);
}

int main(int count, char **words)
{
	uint8_t *code = mmap(NULL, 3 * PAGE, ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (count != 3 || code == MAP_FAILED)
		return 1;
	list = words[2];
	open_list();
	if (strcmp(words[1], "reuse") == 0)
		reuse(code);
	else if (strcmp(words[1], "callee") == 0)
		reuse_callee(code);
	else if (strcmp(words[1], "span") == 0)
		span(code);
	else if (strcmp(words[1], "fork") == 0)
		fork_child(code);
	else if (strcmp(words[1], "patch") == 0)
		patch();
	else
		unload();
	return 0;
}
