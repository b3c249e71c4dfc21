#include "record/emulator/plugin/guest.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/text.h"
#include "record/emulator/channel.h"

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

static bool read_checked(const void *source, void *bytes, size_t size)
{
	struct iovec to = { bytes, size }, from = { (void *)source, size };
	errno = EFAULT;
	return process_vm_readv(gettid(), &to, 1, &from, 1, 0) == (ssize_t)size;
}

bool guest_read(uint64_t address, void *bytes, size_t size)
{
	if (read_checked(guest_bytes(address), bytes, size))
		return true;
	if (errno == EFAULT || !address)
		return false;
	/* A sandbox forbids the check, so the program's pointer has to be trusted. */
	memcpy(bytes, guest_bytes(address), size);
	return true;
}

bool guest_write(uint64_t address, const void *bytes, size_t size)
{
	struct iovec from = { (void *)bytes, size }, to = { (void *)guest_bytes(address), size };
	return process_vm_writev(gettid(), &from, 1, &to, 1, 0) == (ssize_t)size;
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
	bool readable = read_checked(guess, &copy, sizeof(copy));
	if (guess_verdict == GUESS_UNCHECKED)
		guess_verdict = readable && copy.rip == entry_point ? GUESS_RIGHT : GUESS_WRONG;
	if (guess_verdict == GUESS_RIGHT && readable && !thread_registers)
		thread_registers = (struct guest_registers *)guess;
}

struct guest_registers *guest_registers(void)
{
	return thread_registers;
}
