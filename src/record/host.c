#include "record/host.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>

enum {
	CAPABILITY_IPC_LOCK = 14,
	CAPABILITY_SYS_ADMIN = 21,
	CAPABILITY_PERFMON = 38,
	DEFAULT_MLOCK_KB = 516,
};

/* The kernel grants perf_event_mlock_kb for each CPU, and charges the rest to RLIMIT_MEMLOCK. */
static uint64_t lockable_bytes(const struct host *host, uint64_t capabilities)
{
	struct rlimit limit;
	if (host->paranoid <= PARANOID_ALL || capabilities >> CAPABILITY_IPC_LOCK & 1 ||
	    getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return UINT64_MAX;
	struct path path = path_of("%s/sys/kernel/perf_event_mlock_kb", host->proc);
	uint64_t each_cpu = setting_number(setting_read(path), 10, DEFAULT_MLOCK_KB) << 10;
	return (each_cpu - each_cpu % host->page_size) * host->cpus.count + limit.rlim_cur;
}

static int read_cpus(struct host *host, struct hind_error *err)
{
	struct setting online = setting_read(path_of("%s/devices/system/cpu/online", host->sysfs));
	if (!online.text[0])
		snprintf(online.text, sizeof(online.text), "0-%ld",
			 sysconf(_SC_NPROCESSORS_ONLN) - 1);
	return id_list_parse(&host->cpus, online.text, err);
}

/* The kernel gives its first user namespace a fixed number. Without namespaces there is no link. */
static bool is_in_user_namespace(const char *proc)
{
	char name[32] = "";
	return readlink(path_of("%s/self/ns/user", proc).text, name, sizeof(name) - 1) > 0 &&
	       strcmp(name, "user:[4026531837]") != 0;
}

int host_read(const char *proc, const char *sysfs, struct hind_error *err, struct host *out)
{
	struct setting paranoid = setting_read(path_of("%s/sys/kernel/perf_event_paranoid", proc));
	struct setting effective = setting_find(path_of("%s/self/status", proc), "CapEff");
	/* For perf events, only the capabilities in the first namespace count. */
	bool in_user_namespace = is_in_user_namespace(proc);
	uint64_t capabilities = in_user_namespace ? 0 : setting_number(effective, 16, 0);
	struct host host = {
		.proc = proc,
		.sysfs = sysfs,
		.page_size = sysconf(_SC_PAGESIZE),
		.paranoid = (int)setting_number(paranoid, 10, PARANOID_OWN),
		.monitors = (capabilities >> CAPABILITY_PERFMON |
			     capabilities >> CAPABILITY_SYS_ADMIN) &
			    1,
		.in_user_namespace = in_user_namespace,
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

struct setting host_midr(const struct host *host, int32_t cpu)
{
	return setting_read(path_of("%s/devices/system/cpu/cpu%d/regs/identification/midr_el1",
				    host->sysfs, cpu));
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
