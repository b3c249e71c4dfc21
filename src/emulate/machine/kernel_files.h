/* From what the user names as a kernel to what QEMU boots, and to the files that belong with it. */
#ifndef EMULATE_MACHINE_KERNEL_FILES_H
#define EMULATE_MACHINE_KERNEL_FILES_H

#include "base/error.h"
#include "image/files.h"

struct kernel_files {
	struct path image;
	int unpacked_fd; /* what is to be booted in its place, or -1 */
	char release[65];
	struct path modules; /* a folder to search, or "" */
	struct text config;  /* empty if none was found */
};

/* @given is an image or a build tree, and @modules may be NULL. A kernel that @unpacks_itself takes
 * longer to boot, but has KASLR. Refuses a kernel whose configuration lacks what the guest needs.
 * Needs kernel_files_close() after a failure too. */
int kernel_files_find(const char *given, const char *modules, bool unpacks_itself,
		      struct hind_error *err, struct kernel_files *out);
void kernel_files_close(struct kernel_files *files);

/* The value of CONFIG_@option: 'y', 'm' or 'n'. It is 0 if there is no configuration. */
char kernel_option(const struct kernel_files *files, const char *option);

#endif
