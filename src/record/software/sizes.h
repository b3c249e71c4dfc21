/* Sizes on x86-64 Linux, which is what is traced whatever the host is. */
#ifndef RECORD_SOFTWARE_SIZES_H
#define RECORD_SOFTWARE_SIZES_H

enum {
	TASK_NAME_SIZE = 16,
	GUEST_PAGE_SIZE = 4096,
	/* A page is saved with the rest of an instruction that starts at its end. */
	SAVED_PAGE_SIZE = GUEST_PAGE_SIZE + 16,
};

#endif
