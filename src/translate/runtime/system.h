/* What the runtime needs of the kernel. It shares no C library, thread-local storage or descriptor
 * with the program, and leaves the vector registers alone. */
#ifndef TRANSLATE_RUNTIME_SYSTEM_H
#define TRANSLATE_RUNTIME_SYSTEM_H

#include <errno.h>
#include <sys/syscall.h>

#include "translate/runtime/state.h"

/* Gives the result, or minus the error. */
int64_t make_syscall(const uint64_t number_and_arguments[7]);
#define SYSCALL(name, ...) make_syscall((const uint64_t[7]){ SYS_##name, __VA_ARGS__ })

static inline uint64_t address_of(const volatile void *pointer)
{
	return (uintptr_t)pointer;
}

static inline void *pointer_to(uint64_t address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr): the program's addresses */
}

static inline bool is_error(int64_t result)
{
	return result < 0 && result > -4096;
}

static inline uint64_t page_of(uint64_t address)
{
	return address & -(uint64_t)CODE_PAGE_SIZE;
}

/* Gives the mask that was in force. */
uint64_t block_signals(void);
void set_signal_mask(uint64_t mask);

/* These work across processes. The wait ends after @timeout_us, which is under a second. */
void futex_wait(_Atomic uint32_t *word, uint32_t value, long timeout_us);
void futex_wake(_Atomic uint32_t *word);

/* For memory that the kernel has finished with, and that another thread may be unmapping. It is
 * slower than read_program(), but cannot fault. */
MUST_USE bool peek_program(void *to, uint64_t from, size_t size);
/* The same for a string, which is cut after @most bytes. @to has room for a NUL after those. */
MUST_USE bool peek_string(char *to, uint64_t from, size_t most);

/* Copy from and to memory in the kernel's place. False where that would say EFAULT. */
MUST_USE bool read_program(void *to, uint64_t from, size_t size);
MUST_USE bool write_program(uint64_t to, const void *from, size_t size);
/* Gives the size with the NUL, or 0 for that or if it takes more than @room. */
MUST_USE size_t read_program_string(char *to, uint64_t from, size_t room);
/* Whether the bytes can be written. It may overwrite them. */
MUST_USE bool can_write_program(uint64_t address, size_t size);

#endif
