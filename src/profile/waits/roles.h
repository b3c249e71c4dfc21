/* What each system call has to do with waiting, and what a stack's names say of that. */
#ifndef PROFILE_WAITS_ROLES_H
#define PROFILE_WAITS_ROLES_H

#include "base/table.h"
#include "stacks/functions.h"
#include "system/syscall_names.h"

enum syscall_part {
	PART_NONE,
	PART_FUTEX,
	PART_READS,
	PART_WRITES,
	PART_POLLS, /* descriptors that it names */
	PART_EPOLL_WAITS,
	PART_EPOLL_ADDS,
	PART_REAPS,
	PART_CLONES,
	PART_EXECS,
	PART_ENDS_THREAD,
	PART_ENDS_PROCESS,
	PART_AWAITS_SIGNAL,
	PART_SIGNALS_PROCESS,
	PART_SIGNALS_THREAD,
	PART_FLOCK,
	PART_FCNTL,
	PART_OPENS, /* its result is a descriptor, on which a wait has the call's reason */
	PART_OPENS_EVENTFD,
	PART_OPENS_PAIR,
	PART_DUPLICATES,
	PART_CLOSES,
	PART_CLOSES_RANGE,
	PART_SHUTS_DOWN,
	PART_BINDS,
	PART_CONNECTS,
	PART_ACCEPTS,
};

struct known_syscall {
	const char *name; /* NULL if it is not known */
	uint8_t part;	  /* enum syscall_part */
	uint8_t reason;	  /* enum hind_wait_reason, unless its arguments say more */
};

struct syscall_roles {
	struct known_syscall by_number[SYSCALL_LIMIT + 1];
	struct table clues; /* by function */
};

void syscall_roles_init(struct syscall_roles *roles);
void syscall_roles_free(struct syscall_roles *roles);

static inline const struct known_syscall *syscall_role_of(const struct syscall_roles *roles,
							  int32_t number)
{
	return &roles->by_number[min_u64((uint32_t)number, SYSCALL_LIMIT)];
}

/* What the names in a stack show. */
struct stack_clues {
	const struct known_syscall *call; /* never NULL */
	uint8_t reason;			  /* if it waits there */
	bool wakes_futex, is_in_interrupt;
};

/* @functions are innermost first. */
struct stack_clues stack_clues_of(struct syscall_roles *roles,
				  const struct function *const *functions, size_t count);
bool function_is_in_kernel(const struct function *function);

#endif
