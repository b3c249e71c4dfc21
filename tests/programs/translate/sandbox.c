/* Runs a command under a seccomp filter, as some containers would.
 * Usage: sandbox CALL ACTION COMMAND..., where ACTION is "fails" or "kills" for that
 * system call. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int count, char **words)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, strtol(words[1], NULL, 10), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, strcmp(words[2], "kills") ? SECCOMP_RET_ERRNO | EPERM
								    : SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps }))
		execvp(words[3], words + 3);
	return 127;
}
