#include "scenes.h"

#include <dlfcn.h>
#include <linux/openat2.h>
#include <sys/shm.h>

enum {
	RWX = PROT_READ | PROT_WRITE | PROT_EXEC,
	RX = PROT_READ | PROT_EXEC,
	RW = PROT_READ | PROT_WRITE
};

typedef int function(void);

/* Each shape has its branches elsewhere, so that a trace decoded with the wrong one fails. */
static void write_function(uint8_t *at, int value)
{
	size_t padding = value % 5;
	memset(at, 0x90, padding);
	at += padding;
	*at++ = 0xb8; /* mov $value, %eax */
	memcpy(at, &value, sizeof(value));
	at += sizeof(value);
	for (int i = 0; i < value % 3; i++, at += 4)
		memcpy(at, "\x85\xc0\x74\x00", 4); /* test %eax, %eax; jz next */
	*at = 0xc3;
}

static long rewrite_and_call(uint8_t *writable, uint8_t *code, int times)
{
	long sum = 0;
	for (int i = 0; i < times; i++) {
		write_function(writable, i);
		sum += ((function *)code)();
	}
	return sum;
}

static void rewrites(void)
{
	uint8_t *pages = map_pages(2, RWX), on_stack[32];
	SHOW(rewrite_and_call(pages, pages, 300));
	SHOW(rewrite_and_call(pages + 4090, pages + 4090, 300));
	mprotect((void *)((uintptr_t)on_stack & -4096UL), 8192, RWX);
	SHOW(rewrite_and_call(on_stack, on_stack, 30));
}

static void changes_next_instruction(void)
{
	uint8_t *page = map_pages(1, RWX);
	/* lea 1f+1(%rip), %rax; incb (%rax); 1: mov $0, %eax; ret */
	memcpy(page, "\x48\x8d\x05\x03\0\0\0\xfe\x00\xb8\0\0\0\0\xc3", 15);
	for (int i = 0; i < 3; i++)
		SHOW(((function *)page)());
}

static void toggles_protection(void)
{
	uint8_t *page = map_pages(1, RW);
	long sum = 0;
	for (int i = 0; i < 200; i++) {
		mprotect(page, 4096, RW);
		write_function(page + i % 2 * 64, i);
		mprotect(page, 4096, RX);
		sum += ((function *)page)();
	}
	SHOW(sum);
}

static void maps_twice(void)
{
	int fd = memfd_create("code", 0), id = shmget(IPC_PRIVATE, 4096, 0700);
	SHOW(ftruncate(fd, 4096));
	uint8_t *writable = mmap(NULL, 4096, RW, MAP_SHARED, fd, 0);
	SHOW(rewrite_and_call(writable, mmap(NULL, 4096, RX, MAP_SHARED, fd, 0), 50));
	SHOW(rewrite_and_call(writable, mmap(NULL, 4096, RX, MAP_PRIVATE, fd, 0), 50));
	SHOW(rewrite_and_call(shmat(id, NULL, 0), shmat(id, NULL, SHM_EXEC | SHM_RDONLY), 50));
	shmctl(id, IPC_RMID, NULL);
}

static void moves_and_unmaps(void)
{
	uint8_t *pages = map_pages(2, RWX);
	long sum = 0;
	for (int i = 0; i < 100; i++) {
		write_function(pages + 4096, i);
		sum += ((function *)mremap(pages + 4096, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED,
					   pages))();
		munmap(pages, 4096);
		sum += mmap(pages, 8192, RWX, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
		       pages;
	}
	SHOW(sum);
	write_function(pages, 1);
	SHOW(((function *)pages)());
	munmap(pages, 4096);
	((function *)pages)();
}

int patched(void);
__asm__(".text; .globl patched; .type patched, @function; .balign 32\n"
	"patched: mov $7, %eax; ret; .skip 26, 0x90; .size patched, . - patched");

static void patches_own_text(void)
{
	uint8_t *page = (uint8_t *)((uintptr_t)patched & -4096UL);
	for (int i = 0; i < 6; i++) {
		SHOW(patched());
		mprotect(page, 4096, RWX);
		write_function((uint8_t *)patched, i);
		if (i % 2)
			mprotect(page, 4096, RX);
	}
}

static void patch_through(int fd)
{
	uint8_t code[32];
	for (int i = 0; i < 4; i++) {
		write_function(code, i);
		SHOW(pwrite(fd, code, 24, (off_t)patched));
		SHOW(patched());
	}
}

static void patches_through_proc(void)
{
	SHOW(patched());
	patch_through(open("/proc/self/mem", O_RDWR));
}

static void patches_through_relative_path(void)
{
	struct open_how how = { .flags = O_RDWR };
	SHOW(patched());
	patch_through(
		(int)syscall(SYS_openat2, open("/proc/self", O_PATH), "mem", &how, sizeof(how)));
}

/* The test builds them. Each takes the addresses of the one before. */
static void reloads_libraries(void)
{
	for (int i = 0; i < 6; i++) {
		void *library = dlopen(i % 3 ? "./first.so" : "./second.so", RTLD_NOW);
		SHOW(library ? ((function *)dlsym(library, "entry"))() : -1);
		dlclose(library);
	}
}

static uint8_t *shared_code;
static volatile int is_over;

static void *keep_calling(void *unused)
{
	long wrong = 0;
	while (!is_over)
		wrong += ((function *)shared_code)() >= 2000;
	return (void *)wrong;
}

/* As a JIT compiler does: it writes a new body, and then redirects one jump in one store. */
static void patches_under_threads(void)
{
	pthread_t threads[3];
	shared_code = map_pages(20, RWX);
	memcpy(shared_code, "\x0f\x1f\x00\xe9\0\0\0\0\x31\xc0\xc3", 11);
	for (int i = 0; i < 3; i++)
		threads[i] = start_thread(keep_calling, NULL);
	for (int i = 1; i < 2000; i++) {
		write_function(shared_code + 32 * i, i);
		*(volatile int32_t *)(shared_code + 4) = 32 * i - 8;
		if (((function *)shared_code)() != i)
			SHOW(i);
	}
	is_over = 1;
	for (int i = 0; i < 3; i++) {
		void *wrong;
		pthread_join(threads[i], &wrong);
		SHOW(wrong);
	}
}

static void forks_with_code(void)
{
	uint8_t *page = map_pages(1, RWX);
	rewrite_and_call(page, page, 3);
	pid_t child = fork();
	long sum = ((function *)page)() +
		   rewrite_and_call(page + (child ? 64 : 66), page + (child ? 64 : 66), 9);
	sum += rewrite_and_call(page, page, child ? 20 : 7);
	if (!child)
		_exit((int)sum);
	SHOW(status_of(child));
	SHOW(sum);
}

static void *keep_counting(void *unused)
{
	while (!is_over)
		patched();
	return NULL;
}

/* Enough to have the cache emptied, under a thread that is in it. */
static void churns(void)
{
	uint8_t *page = map_pages(1, RWX);
	pthread_t other = start_thread(keep_counting, NULL);
	SHOW(rewrite_and_call(page, page, 40000));
	is_over = 1;
	pthread_join(other, NULL);
}

SCENES(SCENE(rewrites), SCENE(changes_next_instruction), SCENE(toggles_protection),
       SCENE(maps_twice), SCENE(moves_and_unmaps), SCENE(patches_own_text),
       SCENE(patches_through_proc), SCENE(patches_through_relative_path), SCENE(reloads_libraries),
       SCENE(patches_under_threads), SCENE(forks_with_code), SCENE(churns))
