/* A performance monitoring unit, as sysfs describes it. */
#ifndef RECORD_PLAN_PMU_H
#define RECORD_PLAN_PMU_H

#include "perfdata/format.h"
#include "record/host.h"

/* All zero stands for the PMU of an event that the kernel has built in. */
struct pmu {
	const struct host *host;
	char name[64];
	uint32_t type;
};

int pmu_list(const struct host *host, struct hind_error *err, struct listing *out);
/* @name also finds the first that has a number after it, so "arm_spe" finds arm_spe_0. */
bool pmu_find(const struct host *host, const char *name, struct pmu *out);

struct path pmu_path(const struct pmu *pmu, const char *folder, const char *name);
/* A file of caps/, which are all in hexadecimal. */
uint64_t pmu_capability(const struct pmu *pmu, const char *name, uint64_t otherwise);
/* Those of @host that it covers, which are none if all of its own are offline. */
int pmu_cpus(const struct host *host, const struct pmu *pmu, struct hind_error *err, id_list *out);
/* Whether the processor is known to be one on which the kernel refuses PT beside LBR. */
bool pmu_pt_excludes_lbr(const struct host *host);

/* Where a term of format/ lives: in which of config, config1..., and in which bits. */
struct pmu_field {
	unsigned word;
	uint64_t mask; /* 0 if the PMU has no such term */
};

/* Also knows "config", "config1" and so on. */
struct pmu_field pmu_field(const struct pmu *pmu, const char *term);
uint64_t pmu_field_largest(struct pmu_field field);
uint64_t pmu_field_get(struct pmu_field field, const struct perf_attr *attr);
void pmu_field_set(struct pmu_field field, struct perf_attr *attr, uint64_t value);

#endif
