/* What the recording machine says about itself in /proc and /sys. */
#ifndef RECORD_HOST_H
#define RECORD_HOST_H

#include <dirent.h>

#include "base/error.h"
#include "base/vec.h"
#include "image/files.h"

/* CPUs, processes or threads. */
typedef VEC(int32_t) id_list;

static inline void id_list_free(id_list *list)
{
	vec_free(list);
}

#define AUTO_ID_LIST AUTO(id_list_free)

/* Adds those of a list such as "0-3,8", and leaves @list sorted with no repeats. */
int id_list_parse(id_list *list, const char *text, struct hind_error *err);
/* Adds the names in @folder that are numbers, likewise. A missing folder has none. */
int id_list_read_folder(id_list *list, const char *folder, struct hind_error *err);
/* The index of @id in a sorted list, or -1. */
ptrdiff_t id_list_find(const id_list *list, int32_t id);

struct host {
	const char *proc, *sysfs; /* the roots; borrowed */
	id_list cpus;		  /* online */
	uint64_t page_size;
	int paranoid;		 /* kernel.perf_event_paranoid */
	bool monitors;		 /* has CAP_PERFMON or CAP_SYS_ADMIN */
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

/* One line of a small file. It is "" if there is none. */
struct setting {
	char text[512];
};

struct setting setting_read(struct path path);
/* What follows the colon in the first line that starts with @key, as in /proc/cpuinfo. */
struct setting setting_find(struct path path, const char *key);
/* @base is as for strtoull(). */
uint64_t setting_number(struct setting setting, int base, uint64_t otherwise);

/* The names in a folder, in order, but for hidden ones. A missing folder has none. */
struct listing {
	struct dirent **entries;
	int count;
};

int listing_read(const char *folder, struct hind_error *err, struct listing *out);
void listing_free(struct listing *listing);
#define AUTO_LISTING AUTO(listing_free)

/* Where tracefs is mounted, or else where it should be. */
struct path host_tracefs(const struct host *host);
/* Why there is no intel_pt PMU, as the end of a sentence. */
const char *host_lack_of_pt(const struct host *host);

#endif
