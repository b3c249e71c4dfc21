/* plain_boot IMAGE: boots a kernel as `record --emulate --kernel` does, and runs `ls | wc` on it.
 * But QEMU has no plugin and a real clock, and nothing is recorded. */
#include <fcntl.h>
#include <stdio.h>

#include "emulate/machine/initramfs.h"
#include "emulate/machine/machine.h"
#include "emulate/machine/qemu_command.h"

static int boot(const char *image, struct hind_error *err)
{
	struct kernel_files kernel;
	struct initramfs initramfs;
	TRY(kernel_files_find(image, NULL, false, err, &kernel));
	TRY(initramfs_make(&kernel, PLAIN_INIT, err, &initramfs));
	struct text append = { 0 };
	text_string(&append, "tsc_early_khz=0 --"); /* its rate is the host's now */
	vec_for_each(name, &initramfs.modules)
		text_printf(&append, " /%s.ko", *name);
	struct qemu_request request = { .qemu = "qemu-system-x86_64",
					.plugin = "",
					.kernel_path = kernel.image.text,
					.kernel_fd = kernel.unpacked_fd,
					.initramfs_fd = initramfs.fd,
					.working_folder = ".",
					.append = text_terminated(&append),
					.memory_size = USUAL_MACHINE };
	struct launch launch = { 0 };
	TRY(qemu_command(&request, &(struct qemu_links){ 0 }, &launch, err));

	char **kept = launch.arguments.items;
	for (char **word = kept; *word; word++) {
		if (!strcmp(*word, "-chardev"))
			word[1] = "stdio,id=console";
		if (!strcmp(*word, "-plugin") || !strcmp(*word, "-icount"))
			word++;
		else
			*kept++ = *word;
	}
	*kept = NULL;
	fcntl(kernel.unpacked_fd, F_SETFD, 0);
	fcntl(initramfs.fd, F_SETFD, 0);
	execvp(request.qemu, launch.arguments.items);
	return fail_errno(err, "cannot run %s", request.qemu);
}

int main(int count, char **words)
{
	struct hind_error err = { .message = "usage: plain_boot IMAGE" };
	if (count == 2)
		boot(words[1], &err);
	fprintf(stderr, "%s\n", err.message);
	return 1;
}
