#include "record/live/uprobe_events.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include <linux/mount.h>

/* With the recorder's process id and the event's number. */
#define EVENT_NAME "hindtrace_%d/calls%" PRIu32

enum { REMOVAL_TRIES = 100, REMOVAL_PAUSE_US = 10000 };

/* Where it is not mounted, a mount that only this descriptor reaches changes nothing for others. */
static int open_tracefs(const struct host *host)
{
	struct path path = host_tracefs(host);
	if (!access(path_of("%s/events", path.text).text, F_OK) || errno == EACCES)
		return open(path.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

static bool command(const struct uprobe_events *events, struct path line)
{
	return write(events->definitions, line.text, strlen(line.text)) > 0;
}

/* One that was killed leaves its definitions, which do nothing but keep their files from being
 * freed. The kernel refuses to remove one that is in use. */
static void remove_those_of_dead_recorders(const struct uprobe_events *events)
{
	AUTO_TEXT struct text lines = { 0 };
	read_regular(path_of("/proc/self/fd/%d/uprobe_events", events->tracefs).text, &lines);
	text_terminated(&lines);
	size_t position = 0;
	for (const char *line; (line = next_line(&lines, &position));) {
		int pid;
		uint32_t number;
		if (sscanf(line, "p:" EVENT_NAME, &pid, &number) == 2 && pid > 0 &&
		    (pid == getpid() || (kill(pid, 0) && errno == ESRCH)))
			command(events, path_of("-:" EVENT_NAME "\n", pid, number));
	}
}

int uprobe_events_open(const struct host *host, struct hind_error *err, struct uprobe_events *out)
{
	int tracefs = open_tracefs(host);
	int definitions =
		tracefs < 0 ? -1
			    : openat(tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
	int error = errno;
	if (definitions >= 0) {
		*out = (struct uprobe_events){ .is_open = true,
					       .tracefs = tracefs,
					       .definitions = definitions };
		remove_those_of_dead_recorders(out);
		return 0;
	}
	if (tracefs >= 0)
		close(tracefs);
	if (error == EPERM || error == EACCES || error == EROFS)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"--slower-than times calls on tracing hardware with uprobes, which this "
			"user may not set; run as root, or use --translate");
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "--slower-than times calls on tracing hardware with uprobes, which this kernel "
		    "does not offer (%s); use --translate",
		    strerror(error));
}

/* The file goes by its descriptor, since a definition has no room for a blank in a path. */
int uprobe_events_define(struct uprobe_events *events, int file, const probe_point_list *points,
			 struct hind_error *err, uint64_t *id)
{
	uint32_t number = events->count++;
	vec_for_each(point, points) {
		struct path line =
			path_of("p:" EVENT_NAME " /proc/self/fd/%d:0x%" PRIx64 " roles=\\%" PRIu32
				":u32 number=\\%" PRIu32
				":u32 frame=%%%s:u64 top=+0(%%sp):u64 below=-8(%%sp):u64\n",
				getpid(), number, file, point->offset, point->roles, number,
				point->roles & PROBE_IN_GO ? "r14" : "sp");
		if (!command(events, line))
			return fail_errno(err, "--slower-than: the kernel refuses a uprobe, which "
					       "--translate does not need");
	}
	struct path path = path_of("/proc/self/fd/%d/events/" EVENT_NAME "/id", events->tracefs,
				   getpid(), number);
	*id = setting_number(setting_read(path), 10, 0);
	return *id ? 0
		   : fail(err, HIND_ERR_SYSTEM,
			  "--slower-than: tracefs does not list our uprobes; use --translate");
}

/* The kernel lets go of a closed tracepoint a moment later. */
void uprobe_events_close(struct uprobe_events *events)
{
	if (!events->is_open)
		return;
	int tries = 0;
	for (uint32_t number = 0; number < events->count; number++)
		while (!command(events, path_of("-:" EVENT_NAME "\n", getpid(), number)) &&
		       errno == EBUSY && ++tries < REMOVAL_TRIES)
			usleep(REMOVAL_PAUSE_US);
	close(events->definitions);
	close(events->tracefs);
	*events = (struct uprobe_events){ 0 };
}
