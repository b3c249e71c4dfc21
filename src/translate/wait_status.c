#include "translate/wait_status.h"

#include <sys/ioctl.h>

#include "base/prefix.h"
#include "image/files.h"

/* The first version of the kernel's struct pidfd_info. */
struct process_facts {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define GET_PROCESS_FACTS _IOWR(0xff, 11, struct process_facts)

enum { FACT_EXIT = 1 << 3, FIELDS_TO_STATUS = 50 };

static int status_of_zombie(int32_t pid)
{
	AUTO_TEXT struct text line = { 0 };
	if (read_regular(path_of("/proc/%d/stat", pid).text, &line))
		return 0;
	const char *at = strrchr(text_terminated(&line), ')');
	if (!at || !has_prefix(at, ") Z"))
		return 0;
	for (int i = 0; at && i < FIELDS_TO_STATUS; i++)
		at = strchr(at + 1, ' ');
	return at ? (int)strtol(at, NULL, 10) : 0;
}

/* The pidfd has it only once /proc has not. */
int wait_status_of(int32_t pid, int pidfd)
{
	int status = status_of_zombie(pid);
	struct process_facts facts = { .mask = FACT_EXIT };

	return !ioctl(pidfd, GET_PROCESS_FACTS, &facts) && (facts.mask & FACT_EXIT)
		       ? facts.wait_status
		       : status;
}
