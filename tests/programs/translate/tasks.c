#include "scenes.h"

#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static volatile long work;

static KEPT void marker(void)
{
	work++;
}

static void *mark_once(void *unused)
{
	marker();
	return NULL;
}

static void many_threads(void)
{
	pthread_t threads[50];
	for (int round = 0; round < 10; round++) {
		for (int i = 0; i < 50; i++)
			threads[i] = start_thread(mark_once, NULL);
		for (int i = 0; i < 50; i++)
			pthread_join(threads[i], NULL);
	}
	puts("joined");
}

static void *fork_often(void *unused)
{
	for (int i = 0; i < 10; i++) {
		pid_t child = fork();
		if (!child) {
			pthread_join(start_thread(mark_once, NULL), NULL);
			_exit(3);
		}
		if (status_of(child) != 3 << 8)
			puts("wrong status");
	}
	return NULL;
}

static void forks_from_threads(void)
{
	pthread_t other = start_thread(fork_often, NULL);
	fork_often(NULL);
	pthread_join(other, NULL);
}

static void spawns(void)
{
	pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	if (!child) {
		work = 5; /* NOLINT(clang-analyzer-unix.Vfork) */
		execl("/bin/echo", "echo", "from vfork", NULL);
		_exit(1);
	}
	SHOW(status_of(child));
	SHOW(work);
	SHOW(posix_spawnp(&child, "no-such-program", NULL, NULL, (char *[]){ "x", NULL }, environ));
	SHOW(system("exit 4"));
	SHOW(execl("/dev/null", "null", NULL) ? errno : 0);
	SHOW(execl("/proc/self/exe", (char *)8, NULL) ? errno : 0);
}

static int share_memory(void *unused)
{
	signal(SIGUSR1, SIG_IGN);
	marker();
	return 6;
}

static void clones(void)
{
	char *stack = map_pages(16, PROT_READ | PROT_WRITE);
	SHOW(status_of(clone(share_memory, stack + 65536, CLONE_VM, NULL)));
	SHOW(status_of(clone(share_memory, stack + 65536, SIGCHLD, NULL)));
	SHOW(clone(share_memory, stack + 65536, CLONE_THREAD, NULL) < 0 ? errno : 0);
	SHOW(clone(share_memory, stack + 65536, CLONE_SIGHAND, NULL) < 0 ? errno : 0);
	SHOW(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
	SHOW(work);
}

static void *exec_soon(void *unused)
{
	while (work < 1000)
		sched_yield();
	execl("/bin/echo", "echo", "from a thread", NULL);
	return NULL;
}

static void execs_from_thread(void)
{
	start_thread(exec_soon, NULL);
	while (work >= 0)
		marker();
}

static void *outlive(void *leader)
{
	pthread_join(*(pthread_t *)leader, NULL);
	SHOW(system("echo after the leader"));
	return NULL;
}

static void leader_exits(void)
{
	static pthread_t leader;
	leader = pthread_self();
	start_thread(outlive, &leader);
	pthread_exit(NULL);
}

static void daemonizes(void)
{
	int ends[2];
	char text[32] = "";
	SHOW(pipe(ends));
	pid_t child = fork();
	if (!child) {
		if (daemon(1, 1))
			_exit(1);
		dup2(ends[1], STDOUT_FILENO);
		syscall(SYS_close_range, 3, ~0U, 0);
		execl("/bin/sh", "sh", "-c", "echo $$", NULL);
	}
	close(ends[1]);
	SHOW(status_of(child));
	SHOW(read(ends[0], text, sizeof(text) - 1) > 0);
	SHOW(read(ends[0], text + 16, 1));
	/* It has closed its output, and is as good as gone. */
	int pidfd = (int)syscall(SYS_pidfd_open, strtol(text, NULL, 10), 0);
	fd_set set;
	FD_ZERO(&set);
	if (pidfd >= 0) {
		FD_SET(pidfd, &set);
		select(pidfd + 1, &set, NULL, NULL, NULL);
	}
}

static void execs_from_memory(void)
{
	int fd = memfd_create("echo", MFD_CLOEXEC), from = open("/bin/echo", O_RDONLY);
	char bytes[4096];
	for (ssize_t size; (size = read(from, bytes, sizeof(bytes))) > 0;)
		work += write(fd, bytes, size);
	fexecve(fd, (char *[]){ "echo", "from memory", NULL }, environ);
}

static void sees_nothing_new(void)
{
	struct rlimit files;
	sigset_t mask;
	getrlimit(RLIMIT_NOFILE, &files);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	SHOW(files.rlim_cur);
	SHOW(sigisemptyset(&mask));
	/* Not from a child: system() blocks other signals until the parent has run again. */
	FILE *status = fopen("/proc/self/status", "re");
	for (char line[256]; fgets(line, sizeof(line), status);)
		if (strstr(line, "TracerPid") || strstr(line, "SigBlk") || strstr(line, "SigIgn") ||
		    strstr(line, "Threads"))
			fputs(line, stdout);
	SHOW(system("ls /proc/$$/fd; env | grep -v ^_="));
	SHOW(wait(NULL) < 0 ? errno : 0);
}

static void *wait_for_name(void *unused)
{
	while (!work)
		sched_yield();
	sched_yield(); /* for a stamp that is surely later than the new name */
	marker();
	return NULL;
}

static void names_threads(void)
{
	pthread_t other = start_thread(wait_for_name, NULL);
	prctl(PR_SET_NAME, "by-itself");
	pthread_setname_np(other, "by-another");
	marker();
	pthread_join(other, NULL);
}

SCENES(SCENE(many_threads), SCENE(forks_from_threads), SCENE(spawns), SCENE(clones),
       SCENE(execs_from_thread), SCENE(leader_exits), SCENE(daemonizes), SCENE(execs_from_memory),
       SCENE(sees_nothing_new), SCENE(names_threads))
