/* What the recording machine says about itself in /proc and /sys. */
#ifndef RECORD_HOST_H
#define RECORD_HOST_H

#include "record/id_list.h"
#include "record/settings.h"

struct host {
	const char *proc, *sysfs; /* the roots; borrowed */
	id_list cpus;		  /* online */
	uint64_t page_size;
	int paranoid;  /* kernel.perf_event_paranoid */
	bool monitors; /* has CAP_PERFMON or CAP_SYS_ADMIN */
	bool in_user_namespace;
	uint64_t lockable_bytes; /* for all rings together; UINT64_MAX if there is no limit */
};

int host_read(const char *proc, const char *sysfs, struct hind_error *err, struct host *out);
void host_free(struct host *host);

/* Whether this user may do what needs a perf_event_paranoid of @level or less. */
static inline bool host_allows(const struct host *host, int level)
{
	return host->monitors || host->paranoid <= level;
}

enum { PARANOID_ALL = -1, PARANOID_CPUS = 0, PARANOID_KERNEL = 1, PARANOID_OWN = 2 };

/* The main id register of an Arm CPU, in hexadecimal. */
struct setting host_midr(const struct host *host, int32_t cpu);
/* Where tracefs is mounted, or else where it should be. */
struct path host_tracefs(const struct host *host);
/* Why there is no intel_pt PMU, as the end of a sentence. */
const char *host_lack_of_pt(const struct host *host);

#endif
