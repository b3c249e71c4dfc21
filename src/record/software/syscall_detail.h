/* The one word of a program's memory that says what a system call acted on: see
 * flow/system_call.h. It is read inside the program, by code that has no C library. */
#ifndef RECORD_SOFTWARE_SYSCALL_DETAIL_H
#define RECORD_SOFTWARE_SYSCALL_DETAIL_H

#include "flow/system_call.h"
#include "record/software/syscall_numbers.h"

/* False on a bad address. */
typedef bool memory_reader(void *to, uint64_t from, size_t size);

static inline uint64_t detail_word(memory_reader *read_memory, uint64_t address, size_t size)
{
	uint64_t word = 0;
	return address && read_memory(&word, address, size) ? word : 0;
}

/* A socket's port, or a hash of its path. @size is at most that of the address. */
static inline uint64_t detail_of_address(memory_reader *read_memory, uint64_t address,
					 uint32_t size)
{
	enum { UNIX = 1, INET = 2, INET6 = 10, INET_SIZE = 8, INET6_SIZE = 24, LOOPBACK = 127 };
	uint8_t bytes[110];
	size = min_u64(size, sizeof(bytes));
	if (size < 4 || !read_memory(bytes, address, size))
		return 0;

	uint16_t family = load_u16(bytes), port = load_u16(bytes + 2);
	if (family == INET && size >= INET_SIZE)
		return bytes[4] == LOOPBACK || !load_u32(bytes + 4) ? port : 0;
	/* ::, ::1, and the same two of IPv4 in IPv6's form. */
	if (family == INET6 && size >= INET6_SIZE)
		return !load_u64(bytes + 8) && (!bytes[20] || bytes[20] == LOOPBACK) ? port : 0;
	if (family != UNIX)
		return 0;
	uint32_t hash = 0;
	for (size_t at = 2; at < size && (bytes[at] || !bytes[2]); at++)
		hash = (hash ^ bytes[at]) * 0x01000193;
	return detail_pair(hash, UNIX);
}

static inline uint64_t detail_of_poll(memory_reader *read_memory, uint64_t address, uint32_t count)
{
	enum { STEP = 32, EVENTS_SHIFT = 48 };
	uint64_t entries[STEP];

	for (uint64_t done = 0; done < count; done += STEP) {
		size_t taken = min_u64(STEP, count - done);
		if (!read_memory(entries, address + done * sizeof(*entries),
				 taken * sizeof(*entries)))
			break;
		for (size_t i = 0; i < taken; i++)
			if (entries[i] >> EVENTS_SHIFT)
				return detail_pair(entries[i], entries[i] >> EVENTS_SHIFT);
	}
	return 0;
}

static inline uint64_t detail_of_select(memory_reader *read_memory, const uint64_t *arguments)
{
	uint64_t words[16];
	size_t count = min_u64(COUNT_OF(words), ((uint32_t)arguments[0] + 63ULL) / 64);

	for (int set = 1; set <= 2 && count; set++) {
		if (!arguments[set] || !read_memory(words, arguments[set], count * sizeof(*words)))
			continue;
		for (size_t i = 0; i < count; i++)
			if (words[i])
				return detail_pair(i * 64 + __builtin_ctzll(words[i]),
						   set == 1 ? READY_TO_READ : READY_TO_WRITE);
	}
	return 0;
}

static inline uint64_t detail_of_epoll(memory_reader *read_memory, uint64_t address)
{
	uint8_t event[12];
	if (!address || !read_memory(event, address, sizeof(event)))
		return 0;
	return detail_pair(load_u64(event + 4) * 0x9e3779b97f4a7c15 >> 32, load_u16(event));
}

/* For a call that has just returned. */
static inline uint64_t syscall_detail(int64_t number, const uint64_t *arguments, int64_t result,
				      memory_reader *read_memory)
{
	enum { IN_PROGRESS = -115, CHILD_IN_SIGINFO = 16 };
	if (result < 0 && result != IN_PROGRESS)
		return 0;

	switch (number) {
	case X64_PIPE:
	case X64_PIPE2:
	case X64_CLONE3:
		return detail_word(read_memory, arguments[0], sizeof(uint64_t));
	case X64_SOCKETPAIR:
		return detail_word(read_memory, arguments[3], sizeof(uint64_t));
	case X64_BIND:
	case X64_CONNECT:
		return detail_of_address(read_memory, arguments[1], arguments[2]);
	case X64_GETSOCKNAME:
		return detail_of_address(read_memory, arguments[1],
					 detail_word(read_memory, arguments[2], sizeof(uint32_t)));
	case X64_POLL:
	case X64_PPOLL:
		return result ? detail_of_poll(read_memory, arguments[0], arguments[1]) : 0;
	case X64_SELECT:
	case X64_PSELECT6:
		return result ? detail_of_select(read_memory, arguments) : 0;
	case X64_EPOLL_CTL:
		return detail_of_epoll(read_memory, arguments[3]);
	case X64_EPOLL_WAIT:
	case X64_EPOLL_PWAIT:
	case X64_EPOLL_PWAIT2:
		return result ? detail_of_epoll(read_memory, arguments[1]) : 0;
	case X64_WAITID:
		return arguments[2] ? detail_word(read_memory, arguments[2] + CHILD_IN_SIGINFO,
						  sizeof(int32_t))
				    : 0;
	case X64_FUTEX:
		return futex_requeues(arguments[1]) ? arguments[4] : 0;
	default:
		return 0;
	}
}

#endif
