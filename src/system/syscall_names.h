/* The system calls of x86-64, as the kernel's tracepoints name them and their arguments. */
#ifndef SYSTEM_SYSCALL_NAMES_H
#define SYSTEM_SYSCALL_NAMES_H

enum { SYSCALL_LIMIT = 451 };

struct syscall_name {
	const char *name;      /* NULL if the number has no tracepoint */
	const char *arguments; /* with spaces between */
};

extern const struct syscall_name syscall_names[SYSCALL_LIMIT];

#endif
