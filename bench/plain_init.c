/* The first process of plain_boot's guest. Its arguments are the modules to load. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words)
{
	for (int i = 1; i < count; i++)
		syscall(SYS_finit_module, open(words[i], O_RDONLY), "", 0);
	/* NOLINTBEGIN(cert-env33-c) */
	if (mount("root", "/host", "9p", MS_RDONLY,
		  "trans=virtio,version=9p2000.L,msize=512000,access=any,cache=loose") ||
	    chroot("/host") || chdir("/") || system("ls | wc"))
		perror("plain_init");
	/* NOLINTEND(cert-env33-c) */
	return reboot(RB_AUTOBOOT);
}
