#include "emulate/plugin/exec.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/prefix.h"
#include "base/text.h"
#include "emulate/plugin/environment.h"
#include "emulate/plugin/guest.h"
#include "emulate/plugin/qemu.h"
#include "emulate/plugin/report.h"

static char *own_program;

void exec_note_program(const char *path)
{
	own_program = realpath(path, NULL);
}

/* While QEMU holds a signal for the program, it blocks every host signal, even the two that the C
 * library keeps for itself. It will deliver the signal and then try the exec again. */
static bool signal_is_waiting(void)
{
	uint64_t blocked = 0;
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof(blocked));
	return blocked >> (__SIGRTMIN - 1) & 1;
}

static bool read_words(struct launch *launch, uint64_t address, word_list *words)
{
	for (uint64_t pointer; address; address += sizeof(pointer)) {
		if (!guest_read(address, &pointer, sizeof(pointer)))
			return false;
		if (!pointer)
			break;
		char *word = guest_string(&launch->strings, pointer);
		if (!word || !vec_push(words, word))
			return false;
	}
	return true;
}

static const char *full_path(struct launch *launch, int directory, const char *path)
{
	if (path[0] == '/' || directory == AT_FDCWD)
		return path;
	AUTO_TEXT struct text full = { 0 };
	text_printf(&full, "/proc/thread-self/fd/%d%s%s", directory, path[0] ? "/" : "", path);
	return arena_text(&launch->strings, &full);
}

/* A path through /proc means something else once QEMU has started again. */
static const char *lasting_path(struct launch *launch, const char *path)
{
	if (!has_prefix(path, "/proc/") && !has_prefix(path, "/dev/fd/"))
		return path;
	AUTO_FREE char *real = realpath(path, NULL);
	return real ? arena_string(&launch->strings, real) : NULL;
}

/* @link is a path through /proc whose file has no other name. */
static void report_nameless_program(const char *link)
{
	char name[PATH_MAX] = "";
	bool is_known = readlink(link, name, sizeof(name) - 1) > 0;
	report_untraced_program(is_known ? name : link,
				has_prefix(name, "/memfd:")
					? "it is in a memfd, and QEMU needs a file with a name"
					: "its file is deleted, and QEMU needs one with a name");
}

static bool names_own_program(const char *path)
{
	char by_pid[32];
	snprintf(by_pid, sizeof(by_pid), "/proc/%d/exe", (int)getpid());
	return !strcmp(path, "/proc/self/exe") || !strcmp(path, by_pid);
}

void exec_under_qemu(int directory, uint64_t path, uint64_t arguments, uint64_t environment)
{
	AUTO(launch_free) struct launch launch = { 0 };
	const char *given = report_is_wanted() ? guest_string(&launch.strings, path) : NULL;
	if (!given)
		return;
	launch.path = names_own_program(given) ? own_program : full_path(&launch, directory, given);
	if (!launch.path || access(launch.path, X_OK) ||
	    !read_words(&launch, arguments, &launch.arguments) ||
	    !read_words(&launch, environment, &launch.environment))
		return;

	const char *name = launch.path;
	if ((launch_resolve(&launch, NULL) && !launch.obstacle) || signal_is_waiting())
		return;
	const char *lasting = lasting_path(&launch, launch.path);
	if (launch.obstacle) {
		report_untraced_program(lasting ? lasting : launch.path, launch.obstacle);
	} else if (!lasting) {
		report_nameless_program(launch.path);
	} else {
		launch.path = lasting;
		report_untraced_program(name, report_exec(&launch));
	}
}

/* launch_wrap() ends QEMU's options with "-0 NAME -- PATH", and the other arguments follow. */
void exec_again_untraced(const char *reason)
{
	enum { NAME, PATH = 2 };
	char **words = qemu_words_after("-0");
	if (!words)
		return;
	char *path = words[PATH];
	words[PATH] = words[NAME];
	report_untraced_program(path, reason);
	execve(path, words + PATH, environment_of_program());
	report_exec_failed();
	words[PATH] = path;
}
