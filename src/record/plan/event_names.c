#include "record/plan/event_names.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/prefix.h"
#include "base/quantity.h"
#include "base/suggest.h"
#include "perfdata/header.h"
#include "record/plan/event_terms.h"
#include "record/plan/trace_unit.h"

enum { BASIC_EVENTS = 10, CACHES = 7, CACHE_OPERATIONS = 3, CACHE_RESULTS = 2 };

static const char *const other_spellings[][2] = {
	{ "cpu-cycles", "cycles" },
	{ "branch-instructions", "branches" },
	{ "idle-cycles-frontend", "stalled-cycles-frontend" },
	{ "idle-cycles-backend", "stalled-cycles-backend" },
	{ "faults", "page-faults" },
	{ "cs", "context-switches" },
	{ "migrations", "cpu-migrations" },
};

static struct event new_event(uint32_t type, uint64_t config)
{
	return (struct event){ .attr = { .type = type, .config = config, .exclude_guest = 1 } };
}

static int add(struct event_list *list, struct event event, struct hind_error *err)
{
	return vec_push(&list->all, event) ? 0 : fail_memory(err);
}

/* Numbers the built-in events from 0. False after the last. */
static bool built_in_event(unsigned index, struct event *out)
{
	if (index < 2 * BASIC_EVENTS) {
		*out = new_event(index < BASIC_EVENTS ? EVENT_HARDWARE : EVENT_SOFTWARE,
				 index % BASIC_EVENTS);
		return true;
	}
	index -= 2 * BASIC_EVENTS;
	unsigned operation = index / CACHES % CACHE_OPERATIONS;
	unsigned result = index / CACHES / CACHE_OPERATIONS;
	*out = new_event(EVENT_HW_CACHE, index % CACHES | operation << 8 | result << 16);
	return result < CACHE_RESULTS;
}

static bool find_built_in(const char *name, struct event *out)
{
	for (size_t i = 0; i < COUNT_OF(other_spellings); i++)
		if (!strcmp(name, other_spellings[i][0]))
			name = other_spellings[i][1];
	AUTO_TEXT struct text known = { 0 };
	for (unsigned i = 0; built_in_event(i, out); i++) {
		known.size = 0;
		perf_attr_name(&out->attr, 0, &known);
		if (!strcasecmp(name, text_terminated(&known)))
			return true;
	}
	return false;
}

static bool find_raw(const char *name, struct event *out)
{
	if (name[0] != 'r')
		return false;
	const char *digits = name + (has_prefix(name, "r0x") ? 3 : 1);
	size_t count = strspn(digits, "0123456789abcdefABCDEF");
	*out = new_event(EVENT_RAW, strtoull(digits, NULL, 16));
	return count && count <= 16 && !digits[count];
}

/* One name can stand for an event on each type of core. Of those from @first on, this drops the
 * ones that no recorded CPU has, but leaves one to be refused. */
static int drop_absent(struct event_list *list, size_t first, struct hind_error *err)
{
	size_t kept = first;
	for (size_t i = first; i < list->all.count; i++) {
		AUTO_ID_LIST id_list cpus = { 0 };
		TRY(pmu_cpus(list->host, &list->all.items[i].pmu, err, &cpus));
		bool present = false;
		vec_for_each(cpu, &cpus)
			present |= !list->cpus || id_list_find(list->cpus, *cpu) >= 0;
		if (present)
			list->all.items[kept++] = list->all.items[i];
	}
	list->all.count = max_u64(kept, first + 1);
	return 0;
}

static int add_built_in(struct event_list *list, struct event event, bool each_core_type,
			struct hind_error *err)
{
	static const char *const names[] = { "cpu_core", "cpu_atom", "cpu_lowpower" };
	struct pmu types[COUNT_OF(names)];
	size_t count = 0;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		count += pmu_find(list->host, names[i], &types[count]);
	if (event_is_software(&event) || !each_core_type || count < 2)
		return add(list, event, err);
	for (size_t i = 0; i < count; i++) {
		struct event copy = event;
		copy.pmu = types[i];
		if (event.attr.type == EVENT_RAW)
			copy.attr.type = types[i].type;
		else
			copy.attr.config |= (uint64_t)types[i].type << 32;
		TRY(add(list, copy, err));
	}
	return 0;
}

static struct event pmu_event(const struct pmu *pmu)
{
	struct event event = new_event(pmu->type, 0);
	event.pmu = *pmu;
	event.unit = trace_unit_of(pmu);
	if (event.unit)
		event.unit->set_defaults(&event);
	return event;
}

/* A trace unit that is named without its number stands for all of them. */
static int add_pmu(struct event_list *list, const char *name, struct pmu pmu,
		   struct hind_error *err)
{
	bool all = trace_unit_of(&pmu) && strcmp(name, pmu.name) != 0;
	unsigned number = 0;
	do
		TRY(add(list, pmu_event(&pmu), err));
	while (all && pmu_find(list->host, path_of("%s_%u", name, ++number).text, &pmu));
	return 0;
}

static int add_pmu_alias(struct event_list *list, const char *name, struct hind_error *err)
{
	AUTO_LISTING struct listing pmus = { 0 };
	TRY(pmu_list(list->host, err, &pmus));
	for (int i = 0; i < pmus.count; i++) {
		struct pmu pmu;
		if (!pmu_find(list->host, pmus.entries[i]->d_name, &pmu) ||
		    !setting_read(pmu_path(&pmu, "events", name)).text[0])
			continue;
		TRY(add(list, pmu_event(&pmu), err));
		TRY(event_apply_terms(list, vec_last(&list->all), name, err));
		/* Only the PMUs of cores have this file. */
		if (access(pmu_path(&pmu, ".", "cpus").text, F_OK))
			break;
	}
	return 0;
}

int add_named_event(struct event_list *list, const char *name, bool each_core_type,
		    struct hind_error *err)
{
	struct event event;
	struct pmu pmu;
	size_t first = list->all.count;
	if (find_built_in(name, &event) || find_raw(name, &event))
		TRY(add_built_in(list, event, each_core_type, err));
	else if (pmu_find(list->host, name, &pmu))
		TRY(add_pmu(list, name, pmu, err));
	else
		TRY(add_pmu_alias(list, name, err));
	if (list->all.count == first)
		return 0;
	TRY(drop_absent(list, first, err));
	/* A thread has one ring, which two PMUs cannot share for their traces. */
	if (!each_core_type || (list->all.items[first].unit && !list->cpus))
		list->all.count = first + 1;
	return 1;
}

static int add_tracepoint(struct event_list *list, const char *events, const char *subsystem,
			  const char *name, struct hind_error *err)
{
	struct path path = path_of("%s/%s/%s/id", events, subsystem, name);
	if (access(path.text, R_OK))
		return is_absence(errno)
			       ? 0
			       : fail_errno(err, "cannot read %s (run as root)", path.text);
	struct event event = new_event(EVENT_TRACEPOINT, setting_number(setting_read(path), 10, 0));
	event.attr.sample_period = 1;
	event.attr.sample_type = SAMPLE_RAW | SAMPLE_CPU | SAMPLE_PERIOD;
	event.name = arena_string(&list->strings, path_of("%s:%s", subsystem, name).text);
	event.tracepoint = arena_string(&list->strings, path_of("%s/%s", subsystem, name).text);
	return event.name && event.tracepoint ? add(list, event, err) : fail_memory(err);
}

static int add_from_subsystem(struct event_list *list, const char *events, const char *subsystem,
			      const char *pattern, struct hind_error *err)
{
	AUTO_LISTING struct listing names = { 0 };
	TRY(listing_read(path_of("%s/%s", events, subsystem).text, err, &names));
	for (int i = 0; i < names.count; i++)
		if (!fnmatch(pattern, names.entries[i]->d_name, 0))
			TRY(add_tracepoint(list, events, subsystem, names.entries[i]->d_name, err));
	return 0;
}

int add_tracepoints(struct event_list *list, const char *subsystem, const char *name,
		    struct hind_error *err)
{
	struct path tracefs = host_tracefs(list->host), events = path_of("%s/events", tracefs.text);
	if (access(events.text, R_OK | X_OK))
		return fail(err, HIND_ERR_SYSTEM, "cannot look up the tracepoint %s:%s: %s %s",
			    subsystem, name,
			    errno == EACCES
				    ? "run as root, or get permission to read"
				    : "tracefs is not mounted; as root, run: mount -t tracefs none",
			    tracefs.text);

	size_t before = list->all.count;
	AUTO_LISTING struct listing subsystems = { 0 };
	TRY(listing_read(events.text, err, &subsystems));
	for (int i = 0; i < subsystems.count; i++)
		if (!fnmatch(subsystem, subsystems.entries[i]->d_name, 0))
			TRY(add_from_subsystem(list, events.text, subsystems.entries[i]->d_name,
					       name, err));
	if (list->all.count == before)
		return fail(err, HIND_ERR_ARGUMENT,
			    "there is no tracepoint %s:%s; %s/available_events lists them",
			    subsystem, name, tracefs.text);
	return 0;
}

static uint32_t take_access(char **text)
{
	if (!*text || !**text || !strchr("rwx", **text))
		return BREAK_ON_READ | BREAK_ON_WRITE;
	const char *letters = strsep(text, ":");
	if (letters[strspn(letters, "rwx")])
		return 0;
	return (strchr(letters, 'r') ? BREAK_ON_READ : 0) |
	       (strchr(letters, 'w') ? BREAK_ON_WRITE : 0) |
	       (strchr(letters, 'x') ? BREAK_ON_EXECUTION : 0);
}

int add_breakpoint(struct event_list *list, char **text, struct hind_error *err)
{
	struct event event = new_event(EVENT_BREAKPOINT, 0);
	struct perf_attr *attr = &event.attr;
	char *length = strsep(text, ":");
	const char *address = strsep(&length, "/");
	attr->sample_period = 1;
	attr->bp_type = take_access(text);
	attr->config2 = attr->bp_type == BREAK_ON_EXECUTION ? sizeof(long) : sizeof(int);
	if (parse_number(address, NULL, &attr->config1) ||
	    (length && parse_number(length, NULL, &attr->config2)) || !attr->bp_type ||
	    attr->bp_type > BREAK_ON_EXECUTION)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"a breakpoint is mem:ADDRESS[/LENGTH][:r|w|rw|x], as in mem:0x404028/8:w");
	return add(list, event, err);
}

int refuse_event_name(const struct event_list *list, const char *name, struct hind_error *err)
{
	if (!strcmp(name, "intel_pt"))
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"cannot record intel_pt: %s; leave out -e, or use --translate, to record "
			"without it",
			host_lack_of_pt(list->host));
	if (has_prefix(name, "arm_spe"))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "cannot record %s: this machine has no such PMU; SPE needs an Arm "
			    "processor that has it, the module arm_spe_pmu, and kpti=off",
			    name);

	struct suggestion suggestion = suggestion_for(name, strlen(name));
	suggestion_consider(&suggestion, "intel_pt");
	suggestion_consider(&suggestion, "arm_spe");
	AUTO(arena_free) struct arena names = { 0 };
	struct event event;
	for (unsigned i = 0; built_in_event(i, &event); i++) {
		AUTO_TEXT struct text known = { 0 };
		perf_attr_name(&event.attr, 0, &known);
		const char *copy = arena_string(&names, text_terminated(&known));
		if (!copy)
			return fail_memory(err);
		suggestion_consider(&suggestion, copy);
	}
	if (suggestion.best)
		return fail(err, HIND_ERR_ARGUMENT, "unknown event '%s'; did you mean '%s'?", name,
			    suggestion.best);
	return fail(err, HIND_ERR_ARGUMENT,
		    "unknown event '%s'; give a name such as cycles, SUBSYSTEM:TRACEPOINT, or "
		    "PMU/TERMS/ for a PMU in %s/bus/event_source/devices",
		    name, list->host->sysfs);
}
