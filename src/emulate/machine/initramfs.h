/* The guest's first files: our first process, and the modules that it needs to reach the host's. */
#ifndef EMULATE_MACHINE_INITRAMFS_H
#define EMULATE_MACHINE_INITRAMFS_H

#include "base/arena.h"
#include "base/vec.h"
#include "emulate/machine/kernel_files.h"

/* An empty folder in it. */
#define HOST_MOUNT_POINT "/host"

struct initramfs {
	int fd;
	/* In the order in which they are to be loaded. Each is the file "/NAME.ko". */
	VEC(const char *) modules;
	struct arena strings;
};

/* @init is the file of the first process. Needs initramfs_close() after a failure too. */
int initramfs_make(const struct kernel_files *kernel, const char *init, struct hind_error *err,
		   struct initramfs *out);
void initramfs_close(struct initramfs *initramfs);

#endif
