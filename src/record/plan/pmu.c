#include "record/plan/pmu.h"

#include <stdio.h>

#define DEVICES "%s/bus/event_source/devices"

static const struct {
	const char *name;
	size_t offset;
} config_words[] = {
	{ "config", offsetof(struct perf_attr, config) },
	{ "config1", offsetof(struct perf_attr, config1) },
	{ "config2", offsetof(struct perf_attr, config2) },
	{ "config3", offsetof(struct perf_attr, config3) },
	{ "config4", offsetof(struct perf_attr, config4) },
};

int pmu_list(const struct host *host, struct hind_error *err, struct listing *out)
{
	return listing_read(path_of(DEVICES, host->sysfs).text, err, out);
}

struct path pmu_path(const struct pmu *pmu, const char *folder, const char *name)
{
	if (!pmu->host)
		return (struct path){ .text = "" };
	return path_of(DEVICES "/%s/%s/%s", pmu->host->sysfs, pmu->name, folder, name);
}

static bool find_exactly(const struct host *host, const char *name, const char *suffix,
			 struct pmu *out)
{
	struct pmu pmu = { .host = host };
	if (snprintf(pmu.name, sizeof(pmu.name), "%s%s", name, suffix) >= (int)sizeof(pmu.name))
		return false;
	uint64_t type = setting_number(setting_read(pmu_path(&pmu, ".", "type")), 10, UINT64_MAX);
	if (type > UINT32_MAX)
		return false;
	pmu.type = type;
	*out = pmu;
	return true;
}

bool pmu_find(const struct host *host, const char *name, struct pmu *out)
{
	return find_exactly(host, name, "", out) || find_exactly(host, name, "_0", out);
}

uint64_t pmu_capability(const struct pmu *pmu, const char *name, uint64_t otherwise)
{
	return setting_number(setting_read(pmu_path(pmu, "caps", name)), 16, otherwise);
}

int pmu_cpus(const struct host *host, const struct pmu *pmu, struct hind_error *err, id_list *out)
{
	static const char *const files[] = { "cpus", "cpumask" };
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		struct path path = pmu_path(pmu, ".", files[i]);
		if (access(path.text, R_OK))
			continue;
		struct setting cpus = setting_read(path);
		return cpus.text[0] ? id_list_parse(out, cpus.text, err) : 0;
	}
	vec_for_each(cpu, &host->cpus)
		if (!vec_push(out, *cpu))
			return fail_memory(err);
	return 0;
}

/* The kernel's "skylake" is every core from that to Comet Lake and Cooper Lake. */
bool pmu_pt_excludes_lbr(const struct host *host)
{
	struct pmu cpu;
	if (!pmu_find(host, "cpu", &cpu))
		return false;
	struct setting name = setting_read(pmu_path(&cpu, "caps", "pmu_name"));
	return !strcmp(name.text, "broadwell") || !strcmp(name.text, "skylake");
}

static struct pmu_field whole_word(const char *name)
{
	for (unsigned word = 0; word < COUNT_OF(config_words); word++)
		if (!strcmp(name, config_words[word].name))
			return (struct pmu_field){ .word = word, .mask = UINT64_MAX };
	return (struct pmu_field){ 0 };
}

/* A format reads "config:0-7,32-35". */
struct pmu_field pmu_field(const struct pmu *pmu, const char *term)
{
	struct setting format = setting_read(pmu_path(pmu, "format", term));
	char *bits = format.text;
	struct pmu_field field = whole_word(strsep(&bits, ":"));
	if (!bits || !field.mask)
		return whole_word(term);

	field.mask = 0;
	for (char *range; (range = strsep(&bits, ","));) {
		uint64_t first = strtoull(range, &range, 10);
		uint64_t last = *range == '-' ? strtoull(range + 1, NULL, 10) : first;
		for (uint64_t bit = first; bit <= last && bit < 64; bit++)
			field.mask |= (uint64_t)1 << bit;
	}
	return field;
}

uint64_t pmu_field_largest(struct pmu_field field)
{
	return field.mask ? UINT64_MAX >> (64 - __builtin_popcountll(field.mask)) : 0;
}

uint64_t pmu_field_get(struct pmu_field field, const struct perf_attr *attr)
{
	uint64_t word = load_u64((const char *)attr + config_words[field.word].offset), value = 0;
	for (int bit = 63; bit >= 0; bit--)
		if (field.mask >> bit & 1)
			value = value << 1 | (word >> bit & 1);
	return value;
}

void pmu_field_set(struct pmu_field field, struct perf_attr *attr, uint64_t value)
{
	char *place = (char *)attr + config_words[field.word].offset;
	uint64_t word = load_u64(place) & ~field.mask;
	for (uint64_t left = field.mask; left; left &= left - 1, value >>= 1)
		if (value & 1)
			word |= left & -left;
	memcpy(place, &word, sizeof(word));
}
