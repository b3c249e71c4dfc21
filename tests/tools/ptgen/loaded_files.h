/* The program and its dynamic linker, which QEMU maps without a system call of the guest's. */
#ifndef PTGEN_LOADED_FILES_H
#define PTGEN_LOADED_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct loaded_code {
	uint64_t host_address, size, offset;
	char path[PATH_MAX];
};

/* Finds the executable segment around an address of the host's. */
bool find_loaded_code(uint64_t host_address, struct loaded_code *code);

#endif
