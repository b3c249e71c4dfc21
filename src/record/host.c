#include "record/host.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/prefix.h"

enum {
	CAPABILITY_IPC_LOCK = 14,
	CAPABILITY_SYS_ADMIN = 21,
	CAPABILITY_PERFMON = 38,
	LONGEST_RANGE = 1 << 16,
	DEFAULT_MLOCK_KB = 516,
};

static int compare_ids(const void *a, const void *b)
{
	int32_t first = *(const int32_t *)a, second = *(const int32_t *)b;
	return (first > second) - (first < second);
}

static void settle(id_list *list)
{
	vec_sort(list, compare_ids);
	size_t kept = 0;
	vec_for_each(id, list)
		if (!kept || *id != list->items[kept - 1])
			list->items[kept++] = *id;
	list->count = kept;
}

static bool take_id(const char **text, int64_t *id)
{
	if (!isdigit((unsigned char)**text))
		return false;
	*id = strtoll(*text, (char **)text, 10);
	return *id <= INT32_MAX;
}

static bool take_range(const char **text, int64_t *first, int64_t *last)
{
	if (!take_id(text, first))
		return false;
	*last = *first;
	if (**text != '-')
		return true;
	++*text;
	return take_id(text, last) && *first <= *last && *last - *first < LONGEST_RANGE;
}

int id_list_parse(id_list *list, const char *text, struct hind_error *err)
{
	const char *at = text;
	do {
		int64_t first, last;
		if (!take_range(&at, &first, &last) || (*at && *at != ','))
			return fail(err, HIND_ERR_ARGUMENT,
				    "'%s' is not a list of numbers, such as 1,4-6", text);
		for (int64_t id = first; id <= last; id++)
			if (!vec_push(list, id))
				return fail_memory(err);
	} while (*at++);
	settle(list);
	return 0;
}

int id_list_read_folder(id_list *list, const char *folder, struct hind_error *err)
{
	AUTO_LISTING struct listing listing = { 0 };
	TRY(listing_read(folder, err, &listing));
	for (int i = 0; i < listing.count; i++) {
		const char *name = listing.entries[i]->d_name;
		int64_t id;
		if (take_id(&name, &id) && !*name && !vec_push(list, id))
			return fail_memory(err);
	}
	settle(list);
	return 0;
}

ptrdiff_t id_list_find(const id_list *list, int32_t id)
{
	const int32_t *found =
		list->count ? bsearch(&id, list->items, list->count, sizeof(id), compare_ids)
			    : NULL;
	return found ? found - list->items : -1;
}

struct setting setting_read(struct path path)
{
	struct setting setting = { "" };
	FILE *file = fopen(path.text, "re");
	if (!file)
		return setting;
	if (!fgets(setting.text, sizeof(setting.text), file))
		setting.text[0] = '\0';
	fclose(file);
	setting.text[strcspn(setting.text, "\r\n")] = '\0';
	return setting;
}

struct setting setting_find(struct path path, const char *key)
{
	struct setting setting = { "" };
	FILE *file = fopen(path.text, "re");
	if (!file)
		return setting;
	AUTO_FREE char *line = NULL;
	for (size_t room = 0; getline(&line, &room, file) > 0;) {
		if (!has_prefix(line, key))
			continue;
		const char *value = line + strlen(key);
		value += strspn(value, " \t");
		if (*value++ != ':')
			continue;
		value += strspn(value, " \t");
		snprintf(setting.text, sizeof(setting.text), "%.*s", (int)strcspn(value, "\n"),
			 value);
		break;
	}
	fclose(file);
	return setting;
}

uint64_t setting_number(struct setting setting, int base, uint64_t otherwise)
{
	char *end;
	uint64_t number = strtoull(setting.text, &end, base);
	return end == setting.text ? otherwise : number;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int listing_read(const char *folder, struct hind_error *err, struct listing *out)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_visible, versionsort);
	if (count < 0 && (errno == ENOMEM || errno == EMFILE))
		return fail_errno(err, "cannot list %s", folder);
	*out = count < 0 ? (struct listing){ 0 } : (struct listing){ entries, count };
	return 0;
}

void listing_free(struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
}

/* The kernel grants perf_event_mlock_kb for each CPU, and charges the rest to RLIMIT_MEMLOCK. */
static uint64_t lockable_bytes(const struct host *host, uint64_t capabilities)
{
	struct rlimit limit;
	if (host->paranoid <= PARANOID_ALL || capabilities >> CAPABILITY_IPC_LOCK & 1 ||
	    getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return UINT64_MAX;
	struct path path = path_of("%s/sys/kernel/perf_event_mlock_kb", host->proc);
	uint64_t each_cpu = setting_number(setting_read(path), 10, DEFAULT_MLOCK_KB) << 10;
	return each_cpu * host->cpus.count + limit.rlim_cur;
}

static int read_cpus(struct host *host, struct hind_error *err)
{
	struct setting online = setting_read(path_of("%s/devices/system/cpu/online", host->sysfs));
	if (!online.text[0])
		snprintf(online.text, sizeof(online.text), "0-%ld",
			 sysconf(_SC_NPROCESSORS_ONLN) - 1);
	return id_list_parse(&host->cpus, online.text, err);
}

int host_read(const char *proc, const char *sysfs, struct hind_error *err, struct host *out)
{
	struct setting paranoid = setting_read(path_of("%s/sys/kernel/perf_event_paranoid", proc));
	uint64_t capabilities =
		setting_number(setting_find(path_of("%s/self/status", proc), "CapEff"), 16, 0);
	struct host host = {
		.proc = proc,
		.sysfs = sysfs,
		.page_size = sysconf(_SC_PAGESIZE),
		.paranoid = (int)setting_number(paranoid, 10, PARANOID_OWN),
		.monitors = (capabilities >> CAPABILITY_PERFMON |
			     capabilities >> CAPABILITY_SYS_ADMIN) &
			    1,
	};
	int status = read_cpus(&host, err);
	if (status < 0) {
		host_free(&host);
		return status;
	}
	host.lockable_bytes = lockable_bytes(&host, capabilities);
	*out = host;
	return 0;
}

void host_free(struct host *host)
{
	vec_free(&host->cpus);
}

/* A made-up sysfs usually describes PMUs alone, so the real one is tried too. */
struct path host_tracefs(const struct host *host)
{
	const char *const roots[] = { host->sysfs, "/sys" };
	const char *const places[] = { "kernel/tracing", "kernel/debug/tracing" };
	for (size_t root = 0; root < COUNT_OF(roots); root++) {
		for (size_t place = 0; place < COUNT_OF(places); place++) {
			struct path path = path_of("%s/%s", roots[root], places[place]);
			if (!access(path_of("%s/events", path.text).text, F_OK) || errno == EACCES)
				return path;
		}
	}
	return path_of("/sys/kernel/tracing");
}

static bool is_virtual(struct path cpuinfo)
{
	AUTO_TEXT struct text contents = { 0 };
	return !read_regular(cpuinfo.text, &contents) &&
	       strstr(text_terminated(&contents), " hypervisor");
}

const char *host_lack_of_pt(const struct host *host)
{
	struct path cpuinfo = path_of("%s/cpuinfo", host->proc);
	struct setting vendor = setting_find(cpuinfo, "vendor_id");
	if (!strcmp(vendor.text, "AuthenticAMD"))
		return "this is an AMD processor, which has no Intel PT";
	if (strcmp(vendor.text, "GenuineIntel") != 0)
		return "this processor is not Intel's, so it has no Intel PT";
	if (is_virtual(cpuinfo))
		return "this is a virtual machine (VM) whose host does not pass Intel PT through";
	return "this processor or kernel has no Intel PT";
}
