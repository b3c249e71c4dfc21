#include "record/live/preamble.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "record/plan/trace_unit.h"
#include "record/plan/tracing_data.h"

/* NULL when out of memory. */
static struct perf_event *list_events(const struct evlist *evlist, struct arena *memory)
{
	const struct event *planned = evlist->plan->events.all.items;
	size_t count = evlist->plan->events.all.count;
	struct perf_event *events = arena_alloc(memory, count * sizeof(*events));
	uint64_t *ids = arena_alloc(memory, evlist->descriptors.count * sizeof(*ids));
	if (!events || !ids)
		return NULL;
	vec_for_each(descriptor, &evlist->descriptors)
		events[descriptor->event - planned].id_count++;
	for (size_t i = 0, used = 0; i < count; i++) {
		used += events[i].id_count;
		events[i] = (struct perf_event){ .attr = planned[i].attr,
						 .name = planned[i].name,
						 .ids = ids + used - events[i].id_count };
	}
	vec_for_each(descriptor, &evlist->descriptors) {
		struct perf_event *event = &events[descriptor->event - planned];
		ids[event->ids - ids + event->id_count++] = descriptor->place.id;
	}
	return events;
}

/* As perf spells it, since decoders choose errata and SPE data sources by it. */
static struct path processor_id(const struct host *host)
{
	struct path cpuinfo = path_of("%s/cpuinfo", host->proc);
	struct setting vendor = setting_find(cpuinfo, "vendor_id");
	if (vendor.text[0])
		return path_of("%s,%s,%s,%s", vendor.text, setting_find(cpuinfo, "cpu family").text,
			       setting_find(cpuinfo, "model").text,
			       setting_find(cpuinfo, "stepping").text);
	return path_of("%s", host_midr(host, host->cpus.items[0]).text);
}

static void describe_machine(struct perf_writer *writer, const struct host *host)
{
	struct utsname names;
	if (!uname(&names)) {
		perf_write_string_feature(writer, FEATURE_HOSTNAME, names.nodename);
		perf_write_string_feature(writer, FEATURE_OSRELEASE, names.release);
		perf_write_string_feature(writer, FEATURE_ARCH, names.machine);
	}
	perf_write_string_feature(writer, FEATURE_VERSION, "hindtrace " HIND_VERSION);
	perf_write_cpu_counts(writer,
			      max_u64(sysconf(_SC_NPROCESSORS_CONF), *vec_last(&host->cpus) + 1),
			      host->cpus.count);
	struct setting model = setting_find(path_of("%s/cpuinfo", host->proc), "model name");
	if (model.text[0])
		perf_write_string_feature(writer, FEATURE_CPUDESC, model.text);
	struct path id = processor_id(host);
	if (id.text[0])
		perf_write_string_feature(writer, FEATURE_CPUID, id.text);
	uint64_t memory_kb =
		setting_number(setting_find(path_of("%s/meminfo", host->proc), "MemTotal"), 10, 0);
	perf_write_feature(writer, FEATURE_TOTAL_MEM, &memory_kb, sizeof(memory_kb));
}

static int describe_pmus(struct perf_writer *writer, const struct host *host,
			 struct hind_error *err)
{
	AUTO_LISTING struct listing names = { 0 };
	TRY(pmu_list(host, err, &names));
	AUTO_FREE struct perf_pmu *pmus = calloc(names.count + 1, sizeof(*pmus));
	if (!pmus)
		return fail_memory(err);
	size_t count = 0;
	struct pmu pmu;
	for (int i = 0; i < names.count; i++)
		if (pmu_find(host, names.entries[i]->d_name, &pmu))
			pmus[count++] = (struct perf_pmu){ .name = names.entries[i]->d_name,
							   .type = pmu.type };
	if (count)
		perf_write_pmus(writer, pmus, count);

	/* The depth of LBR, which stitching its call stacks needs. */
	if (pmu_find(host, "cpu", &pmu) || pmu_find(host, "cpu_core", &pmu)) {
		struct setting depth = setting_read(pmu_path(&pmu, "caps", "branches"));
		if (depth.text[0])
			perf_write_cpu_capabilities(writer,
						    (const char *[]){ "branches", depth.text }, 2);
	}
	return 0;
}

static int describe_events(struct perf_writer *writer, const struct event_list *events,
			   struct hind_error *err)
{
	AUTO_FREE struct perf_group *groups = calloc(events->all.count, sizeof(*groups));
	if (!groups)
		return fail_memory(err);
	size_t count = 0;
	bool has_branches = false;
	for (uint32_t i = 0; i < events->all.count; i++) {
		const struct event *event = &events->all.items[i];
		if (event->is_member && !event[-1].is_member)
			groups[count++] = (struct perf_group){ .name = "{anon_group}",
							       .leader = i - 1,
							       .member_count = 1 };
		if (event->is_member)
			groups[count - 1].member_count++;
		has_branches |=
			event->attr.branch_sample_type && event->call_graph != CALL_GRAPH_LBR;
	}
	if (count)
		perf_write_groups(writer, groups, count);
	if (has_branches)
		perf_write_feature(writer, FEATURE_BRANCH_STACK, NULL, 0);
	return write_tracing_data(writer, events, err);
}

/* One moment on the chosen clock and on the wall's, so that times can be shown as dates. */
static void describe_chosen_clock(struct perf_writer *writer, int32_t clock)
{
	struct timespec resolution, wall, now;
	if (clock_getres(clock, &resolution) || clock_gettime(CLOCK_REALTIME, &wall) ||
	    clock_gettime(clock, &now))
		return;
	uint64_t step = timespec_ns(resolution), version = 1;
	uint64_t data[] = { version | (uint64_t)clock << 32, timespec_ns(wall), timespec_ns(now) };
	perf_write_feature(writer, FEATURE_CLOCKID, &step, sizeof(step));
	perf_write_feature(writer, FEATURE_CLOCK_DATA, data, sizeof(data));
}

static int describe_rings(struct perf_writer *writer, const struct evlist *evlist,
			  struct hind_error *err)
{
	const struct outlet *first = &evlist->outlets.items[evlist->descriptors.items[0].place.idx];
	struct perf_time_conv clock = ring_clock(&first->ring);
	if (clock.present)
		perf_write_time_conv(writer, &clock);

	AUTO_FREE struct perf_id_place *places = calloc(evlist->descriptors.count, sizeof(*places));
	if (!places)
		return fail_memory(err);
	for (size_t i = 0; i < evlist->descriptors.count; i++)
		places[i] = evlist->descriptors.items[i].place;
	perf_write_id_index(writer, places, evlist->descriptors.count);

	const struct event *aux = plan_aux_event(evlist->plan);
	return aux ? aux->unit->describe(evlist->plan, &clock, writer, err) : 0;
}

int preamble_write(const struct evlist *evlist, struct destination *destination,
		   const char *const *command_line, struct hind_error *err, struct preamble *out)
{
	const struct plan *plan = evlist->plan;
	*out = (struct preamble){ 0 };
	struct perf_event *events = list_events(evlist, &out->memory);
	if (!events)
		return fail_memory(err);
	for (size_t i = 0; i < plan->events.all.count; i++)
		if (plan->events.all.items[i].tracks)
			out->origin.event = &events[i];
	TRY(perf_writer_open(&destination->output, destination->form, events,
			     plan->events.all.count, err, &out->writer));
	perf_writer_compress(out->writer, plan->request->compression_level);

	describe_machine(out->writer, plan->host);
	perf_write_command_line(out->writer, command_line);
	if (plan->request->has_clock)
		describe_chosen_clock(out->writer, plan->request->clock);
	TRY(describe_pmus(out->writer, plan->host, err));
	TRY(describe_events(out->writer, &plan->events, err));
	return describe_rings(out->writer, evlist, err);
}

void preamble_free(struct preamble *preamble)
{
	perf_writer_close(preamble->writer);
	arena_free(&preamble->memory);
}
