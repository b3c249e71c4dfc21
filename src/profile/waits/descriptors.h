/* Follows which pipe or connection each descriptor is an end of, through the system calls that
 * make, copy and close them. */
#ifndef PROFILE_WAITS_DESCRIPTORS_H
#define PROFILE_WAITS_DESCRIPTORS_H

#include "flow/system_call.h"
#include "profile/waits/roles.h"

/* A channel is one direction of a pipe or a connection, an eventfd, or the connections that come
 * to an address. All zero is a descriptor that was not seen to be made. */
struct known_fd {
	uint64_t reads, writes; /* channels, or 0 */
	uint64_t epoll_key;	/* under which it was last added to one, or 0 */
	uint8_t reason;		/* of a wait on it */
	bool is_doubtful;	/* its other end may have been mistaken */
};

typedef VEC(struct known_fd) descriptor_list;

struct unaccepted_connection {
	uint64_t address, channel;
	uint64_t made_by; /* the end of its connect */
	bool is_doubtful;
};

/* All zero has none. */
struct descriptors {
	struct table by_process; /* a descriptor_list for each pid */
	struct table in_epolls;	 /* by key and pid: one more than the descriptor */
	VEC(struct unaccepted_connection) connections;
	uint64_t channels;
	bool failed; /* for good, once an allocation has failed */
};

void descriptors_free(struct descriptors *descriptors);

/* NULL if the process has none. */
const descriptor_list *descriptors_of(const struct descriptors *descriptors, int32_t pid);
struct known_fd descriptor_at(const struct descriptors *descriptors, int32_t pid, uint32_t fd);
/* That of the first event that an epoll_wait gave. */
struct known_fd descriptor_in_epoll(const struct descriptors *descriptors, int32_t pid,
				    const struct system_call *call);

static inline uint64_t channel_of_address(uint64_t detail)
{
	return detail ? detail | 1ULL << 63 : 0;
}

/* A call that other threads can notice before it returns takes effect at its start. */
void descriptors_begin_call(struct descriptors *descriptors, int32_t pid,
			    const struct known_syscall *role, const struct system_call *call);
void descriptors_end_call(struct descriptors *descriptors, int32_t pid,
			  const struct known_syscall *role, const struct system_call *call);
void descriptors_fork(struct descriptors *descriptors, int32_t parent, int32_t child);

#endif
