/* The command line of QEMU's system emulator, and that of its kernel. */
#ifndef EMULATE_MACHINE_QEMU_COMMAND_H
#define EMULATE_MACHINE_QEMU_COMMAND_H

#include "emulate/launch.h"

#define INIT_NAME "hindtrace-init"
/* The tags by which the guest mounts the host's folders. */
#define ROOT_TAG "root"
#define WORK_TAG "work"

struct qemu_request {
	const char *qemu, *plugin;
	const char *kernel_path; /* if `kernel_fd` is -1 */
	int kernel_fd, initramfs_fd;
	const char *working_folder;
	const char *processor, *append; /* may be NULL */
	uint64_t memory_size;
};

/* Descriptors that QEMU inherits. */
struct qemu_links {
	int channel, wake, console;
};

/* Whether the boot options in @append, which may be NULL, have this word. */
bool has_boot_option(const char *append, const char *word);
int check_boot_options(const char *append, struct hind_error *err);

/* Fills in the arguments of the empty @launch, with a NULL at their end. */
int qemu_command(const struct qemu_request *request, const struct qemu_links *links,
		 struct launch *launch, struct hind_error *err);

#endif
