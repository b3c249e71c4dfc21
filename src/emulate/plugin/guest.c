#include "emulate/plugin/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

#include "base/text.h"
#include "emulate/channel.h"

enum { LONGEST_STRING = 128 << 10 }; /* that exec accepts */

static uintptr_t guest_base;
static uint64_t entry_point;
static enum { GUESS_UNCHECKED, GUESS_RIGHT, GUESS_WRONG } guess_verdict;
static _Thread_local struct guest_registers *thread_registers;

void guest_locate(uint64_t address, const void *bytes)
{
	entry_point = address;
	guest_base = (uintptr_t)bytes - address;
}

const uint8_t *guest_bytes(uint64_t address)
{
	return (const uint8_t *)(guest_base + address); /* NOLINT(performance-no-int-to-ptr) */
}

uint64_t guest_address(uintptr_t host_address)
{
	return host_address - guest_base;
}

/* The kernel checks both addresses. @size is at most a page. */
static bool copy_checked(void *target, const void *source, size_t size)
{
	struct iovec to = { .iov_base = target, .iov_len = size },
		     from = { .iov_base = (void *)source, .iov_len = size };
	ssize_t copied = process_vm_readv(gettid(), &to, 1, &from, 1, 0);
	if (copied >= 0 || errno == EFAULT)
		return copied == (ssize_t)size;

	/* A sandbox forbids that call. */
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return false;
	AUTO_CLOSE int reader = ends[0];
	AUTO_CLOSE int writer = ends[1];
	return write(writer, source, size) == (ssize_t)size &&
	       read(reader, target, size) == (ssize_t)size;
}

bool guest_read(uint64_t address, void *bytes, size_t size)
{
	return copy_checked(bytes, guest_bytes(address), size);
}

bool guest_write(uint64_t address, const void *bytes, size_t size)
{
	return copy_checked((void *)guest_bytes(address), bytes, size);
}

char *guest_string(struct arena *arena, uint64_t address)
{
	AUTO_TEXT struct text string = { 0 };
	while (string.size < LONGEST_STRING) {
		size_t size = GUEST_PAGE_SIZE - (address + string.size) % GUEST_PAGE_SIZE;
		char *part = text_reserve(&string, size);
		if (!part || !guest_read(address + string.size, part, size))
			return NULL;
		if (memchr(part, 0, size))
			return arena_string(arena, string.bytes);
		string.size += size;
	}
	return NULL;
}

void guest_adopt_registers(const struct guest_registers *guess)
{
	struct guest_registers copy;
	bool readable = copy_checked(&copy, guess, sizeof(copy));
	if (guess_verdict == GUESS_UNCHECKED)
		guess_verdict = readable && copy.rip == entry_point ? GUESS_RIGHT : GUESS_WRONG;
	if (guess_verdict == GUESS_RIGHT && readable && !thread_registers)
		thread_registers = (struct guest_registers *)guess;
}

struct guest_registers *guest_registers(void)
{
	return thread_registers;
}
