/* Reads the guest's own files and memory. These give a negative errno value after a failure. */
#ifndef EMULATE_MACHINE_GUEST_FILES_H
#define EMULATE_MACHINE_GUEST_FILES_H

#include "emulate/machine/vm.h"

/* Gives a descriptor of the guest's, which closes on exec. */
int guest_open(struct vm *vm, const char *path, int flags);
void guest_close(struct vm *vm, int fd);

/* These replace the contents of @out. */
int guest_read_file(struct vm *vm, const char *path, struct text *out);
/* Each name ends with a NUL. Hidden ones are left out. */
int guest_list_folder(struct vm *vm, const char *path, struct text *out);
/* Of the first process, and at most 64 KiB. */
int guest_read_memory(struct vm *vm, uint64_t address, size_t size, struct text *out);

/* NOLINTBEGIN(bugprone-macro-parentheses): @name is a declarator */
#define for_each_name(name, listing)              \
	for (const char *name = (listing)->bytes; \
	     name && name < (listing)->bytes + (listing)->size; name += strlen(name) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
