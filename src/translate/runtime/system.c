#include "translate/runtime/system.h"

#include <linux/futex.h>
#include <sys/uio.h>
#include <time.h>

/* The compiler calls these four. */

void *memcpy(void *restrict dest, const void *restrict src, size_t n)
{
	void *to = dest;
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(src), "+c"(n) : : "memory");
	return dest;
}

void *memmove(void *dest, const void *src, size_t n)
{
	volatile uint8_t *to = dest; /* or the compiler would make this a call of itself */
	const uint8_t *from = src;
	for (size_t i = 0; i < n; i++)
		to[dest < src ? i : n - 1 - i] = from[dest < src ? i : n - 1 - i];
	return dest;
}

void *memset(void *s, int c, size_t n)
{
	void *to = s;
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(n) : "a"(c) : "memory");
	return s;
}

int memcmp(const void *s1, const void *s2, size_t n)
{
	const uint8_t *a = s1, *b = s2;
	size_t at = 0;
	while (at + sizeof(uint64_t) <= n && load_u64(a + at) == load_u64(b + at))
		at += sizeof(uint64_t);
	while (at < n && a[at] == b[at])
		at++;
	return at < n ? a[at] - b[at] : 0;
}

int64_t make_syscall(const uint64_t number_and_arguments[7])
{
	const uint64_t *words = number_and_arguments;
	register uint64_t r10 __asm__("r10") = words[4];
	register uint64_t r8 __asm__("r8") = words[5];
	register uint64_t r9 __asm__("r9") = words[6];
	int64_t result;
	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(words[0]), "D"(words[1]), "S"(words[2]), "d"(words[3]), "r"(r10),
			   "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

uint64_t block_signals(void)
{
	uint64_t all = UINT64_MAX, old = 0;
	SYSCALL(rt_sigprocmask, SIG_SETMASK, address_of(&all), address_of(&old), sizeof(all));
	return old;
}

void set_signal_mask(uint64_t mask)
{
	SYSCALL(rt_sigprocmask, SIG_SETMASK, address_of(&mask), 0, sizeof(mask));
}

void futex_wait(_Atomic uint32_t *word, uint32_t value, long timeout_us)
{
	struct timespec timeout = { .tv_nsec = timeout_us * 1000 };
	SYSCALL(futex, address_of(word), FUTEX_WAIT, value, address_of(&timeout));
}

void futex_wake(_Atomic uint32_t *word)
{
	SYSCALL(futex, address_of(word), FUTEX_WAKE, INT_MAX);
}

/* A fault would kill a program that blocks SIGSEGV, so the kernel touches each page first.
 * rt_sigprocmask() reads eight bytes before it checks its first argument, and can write eight with
 * no other effect. Unlike process_vm_writev(), it also makes a stack grow. */

static bool can_read_page(uint64_t address)
{
	return page_of(address) &&
	       SYSCALL(rt_sigprocmask, -1, page_of(address), 0, sizeof(uint64_t)) == -EINVAL;
}

bool read_program(void *to, uint64_t from, size_t size)
{
	if (!can_read_page(from) ||
	    (page_of(from + size - 1) != page_of(from) && !can_read_page(from + size - 1)))
		return false;
	memcpy(to, pointer_to(from), size);
	return true;
}

bool peek_program(void *to, uint64_t from, size_t size)
{
	const struct runtime_thread *thread;
	struct iovec here = { .iov_base = to, .iov_len = size },
		     there = { .iov_base = pointer_to(from), .iov_len = size };
	__asm__("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF));
	int64_t result =
		SYSCALL(process_vm_readv, thread->tid, address_of(&here), 1, address_of(&there), 1);
	/* The seccomp filters of some containers refuse that call. */
	bool is_refused = is_error(result) && result != -EFAULT;
	return is_refused ? read_program(to, from, size) : (size_t)result == size;
}

/* It touches no page that the string is not in. */
bool peek_string(char *to, uint64_t from, size_t most)
{
	to[most] = '\0';
	for (size_t at = 0; at < most;) {
		size_t end = min_u64(most, page_of(from + at) + CODE_PAGE_SIZE - from);
		if (!peek_program(to + at, from + at, end - at))
			return false;
		for (; at < end; at++)
			if (!to[at])
				return true;
	}
	return true;
}

size_t read_program_string(char *to, uint64_t from, size_t room)
{
	for (size_t i = 0; i < room; i++) {
		if ((!i || page_of(from + i) == from + i) && !can_read_page(from + i))
			return 0;
		to[i] = *(const char *)pointer_to(from + i);
		if (!to[i])
			return i + 1;
	}
	return 0;
}

bool can_write_program(uint64_t address, size_t size)
{
	uint64_t last = address + size - sizeof(uint64_t);
	if (!address || last < address)
		return false;
	for (uint64_t at = address;; at = min_u64(page_of(at) + CODE_PAGE_SIZE, last)) {
		if (SYSCALL(rt_sigprocmask, SIG_BLOCK, 0, at, sizeof(uint64_t)))
			return false;
		if (at == last || page_of(at) == page_of(address + size - 1))
			return true;
	}
}

bool write_program(uint64_t to, const void *from, size_t size)
{
	if (!can_write_program(to, size))
		return false;
	memcpy(pointer_to(to), from, size);
	return true;
}
