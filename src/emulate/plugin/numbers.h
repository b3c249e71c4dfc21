/* The arguments of x86-64 Linux's system calls, whatever the host's are. */
#ifndef EMULATE_PLUGIN_NUMBERS_H
#define EMULATE_PLUGIN_NUMBERS_H

#include "record/software/syscall_numbers.h"

enum {
	GUEST_O_WRITES = 01103, /* O_WRONLY, O_RDWR, O_CREAT or O_TRUNC */
	GUEST_PROT_EXEC = 4,
	GUEST_MAP_FIXED = 0x10,
	GUEST_MAP_ANONYMOUS = 0x20,
	GUEST_MAP_FIXED_NOREPLACE = 0x100000,
	GUEST_RLIMIT_STACK = 3,
};

#endif
