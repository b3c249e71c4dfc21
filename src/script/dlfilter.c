#include "script/dlfilter.h"

#include <dlfcn.h>

#include "script/code.h"

/* These three are the binary interface that perf-dlfilter(1) describes. */

struct shared_sample {
	uint32_t size;
	uint16_t weight2, weight3;
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time, addr, id, stream_id, period, weight, transaction, instructions, cycles;
	int32_t cpu;
	uint32_t flags;
	uint64_t data_src, phys_addr, data_page_size, code_page_size, cgroup;
	uint8_t mode, addr_is_named;
	uint16_t misc;
	uint32_t raw_size;
	const void *raw;
	uint64_t branch_count;
	const struct perf_branch *branches;
	uint64_t callchain_count;
	const uint64_t *callchain;
	const char *event;
	int32_t guest_pid, guest_cpu;
};

struct shared_place {
	uint32_t size, distance;
	const char *symbol;
	uint64_t offset, symbol_start, symbol_end;
	const char *image;
	uint8_t binding, is_64_bit, in_kernel;
	uint32_t build_id_size;
	const uint8_t *build_id;
	uint8_t filtered;
	const char *comm;
};

/* The context of each is the struct dlfilter. */
struct shared_services {
	const struct shared_place *(*place_of_ip)(void *context);
	const struct shared_place *(*place_of_addr)(void *context);
	const char *const *(*arguments)(void *context, int *count);
	int32_t (*place_of)(void *context, uint64_t address, struct shared_place *out);
	const uint8_t *(*instruction)(void *context, uint32_t *length);
	const char *(*source)(void *context, uint32_t *line);
	const struct perf_attr *(*attr)(void *context);
	int32_t (*read_code)(void *context, uint64_t address, void *bytes, uint32_t size);
	void (*release_place)(void *context, struct shared_place *place);
};

typedef int filter_function(void *data, const struct shared_sample *sample, void *context);

struct dlfilter {
	const struct dlfilter_spec *spec;
	void *library, *data;
	filter_function *stages[DLFILTER_STAGES];
	int (*stop)(void *data, void *context);

	const struct script_line *line; /* NULL between samples */
	const char *comm;
	struct shared_place ip, addr;
};

static struct shared_place describe(const struct script_line *line, struct resolved_addr location)
{
	struct shared_place place = { .size = sizeof(place), .offset = location.offset };
	if (!location.mapping)
		return place;

	const struct image_description *image = image_describe(location.mapping->image);
	const struct symbol *symbol = image_symbol_at(location.mapping->image, location.offset);
	uint64_t distance = 0;
	place.symbol = location_symbol(line, &location, &distance);
	if (place.symbol) {
		place.distance = distance;
		place.symbol_start = location.offset - distance;
		place.symbol_end = symbol ? symbol->end : location.offset + 1;
		place.binding = symbol ? symbol->binding : 0;
	}
	place.image = location_image(&location);
	place.is_64_bit = line->detail->code_mode == CODE_MODE_64;
	place.in_kernel = script_mode_of(line->event->format, location.address) == MISC_KERNEL;
	place.build_id_size = image->build_id.size;
	place.build_id = image->build_id.bytes;
	return place;
}

static const struct shared_place *place_of_ip(void *context)
{
	struct dlfilter *filter = context;
	if (!filter->line)
		return NULL;
	filter->ip = describe(filter->line, locate_ip(filter->line));
	filter->ip.comm = filter->comm;
	return &filter->ip;
}

static const struct shared_place *place_of_addr(void *context)
{
	struct dlfilter *filter = context;
	if (!filter->line || !filter->line->event->addr_is_named)
		return NULL;
	filter->addr = describe(filter->line, locate(filter->line, filter->line->sample->addr));
	return &filter->addr;
}

static const char *const *give_arguments(void *context, int *count)
{
	const struct dlfilter_spec *spec = ((struct dlfilter *)context)->spec;
	if (count)
		*count = (int)spec->argument_count;
	return spec->arguments;
}

static int32_t place_of(void *context, uint64_t address, struct shared_place *out)
{
	const struct script_line *line = ((struct dlfilter *)context)->line;
	if (!line || !out)
		return -1;

	struct shared_place place = describe(line, locate(line, address));
	place.size = out->size;
	memcpy(out, &place, min_u64(out->size, sizeof(place)));
	return 0;
}

static const uint8_t *give_instruction(void *context, uint32_t *length)
{
	const struct script_line *line = ((struct dlfilter *)context)->line;
	if (!line || !length)
		return NULL;
	struct machine_code code = line_instruction(line);
	*length = code.decoded.length;
	return *length ? code.bytes : NULL;
}

static const char *give_source(void *context, uint32_t *number)
{
	const struct script_line *line = ((struct dlfilter *)context)->line;
	if (!line || !number)
		return NULL;

	struct resolved_addr location = locate_ip(line);
	struct source_frame source;
	bool found = location_source(&location, &source);
	*number = found ? source.line : 0;
	return found ? source.file : NULL;
}

static const struct perf_attr *give_attr(void *context)
{
	const struct script_line *line = ((struct dlfilter *)context)->line;
	return line ? &line->sample->event->attr : NULL;
}

static int32_t read_code(void *context, uint64_t address, void *bytes, uint32_t size)
{
	const struct script_line *line = ((struct dlfilter *)context)->line;
	if (!line)
		return -1;

	struct resolved_addr location = locate(line, address);
	size_t available;
	const uint8_t *code = location_code(&location, &available);
	if (!code)
		return -1;
	size = min_u64(min_u64(size, INT32_MAX), available);
	memcpy(bytes, code, size);
	return (int32_t)size;
}

/* Newer filters call this, but our places own nothing. */
static void release_place(void *context, struct shared_place *place)
{
	(void)context;
	(void)place;
}

static int load(struct dlfilter *filter, struct hind_error *err)
{
	static const struct shared_services services = { .place_of_ip = place_of_ip,
							 .place_of_addr = place_of_addr,
							 .arguments = give_arguments,
							 .place_of = place_of,
							 .instruction = give_instruction,
							 .source = give_source,
							 .attr = give_attr,
							 .read_code = read_code,
							 .release_place = release_place };
	const char *path = filter->spec->path;

	/* Without a slash, dlopen() would search the system's libraries. */
	AUTO_TEXT struct text local = { 0 };
	text_printf(&local, "%s%s", strchr(path, '/') ? "" : "./", path);
	if (local.failed)
		return fail_memory(err);
	filter->library = dlopen(text_terminated(&local), RTLD_NOW);
	if (!filter->library)
		return fail(err, HIND_ERR_SYSTEM, "cannot load the filter %s", dlerror());

	void *their_services = dlsym(filter->library, "perf_dlfilter_fns");
	if (their_services)
		memcpy(their_services, &services, sizeof(services));
	filter->stages[DLFILTER_EARLY] =
		(filter_function *)dlsym(filter->library, "filter_event_early");
	filter->stages[DLFILTER_LATE] = (filter_function *)dlsym(filter->library, "filter_event");

	int (*start)(void **, void *) = (int (*)(void **, void *))dlsym(filter->library, "start");
	int status = start ? start(&filter->data, filter) : 0;
	if (status)
		return fail(err, HIND_ERR_SYSTEM, "the filter %s would not start, and gave %d",
			    path, status);
	filter->stop = (int (*)(void *, void *))dlsym(filter->library, "stop");
	return 0;
}

int dlfilter_open(const struct dlfilter_spec *spec, struct hind_error *err, struct dlfilter **out)
{
	struct dlfilter *filter = calloc(1, sizeof(*filter));
	if (!filter)
		return fail_memory(err);
	filter->spec = spec;

	int status = load(filter, err);
	if (status < 0)
		dlfilter_close(filter);
	else
		*out = filter;
	return status;
}

void dlfilter_close(struct dlfilter *filter)
{
	if (!filter)
		return;
	if (filter->stop)
		filter->stop(filter->data, filter);
	if (filter->library)
		dlclose(filter->library);
	free(filter);
}

static struct shared_sample share(const struct script_line *line)
{
	const struct perf_sample *sample = line->sample;

	return (struct shared_sample){
		.size = sizeof(struct shared_sample),
		.weight2 = sample->weight2,
		.weight3 = sample->weight3,
		.ip = sample->ip,
		.pid = sample->pid,
		.tid = sample->tid,
		.time = sample->time,
		.addr = sample->addr,
		.id = sample->id,
		.stream_id = sample->stream_id,
		.period = sample->period,
		.weight = sample->weight,
		.transaction = sample->transaction,
		.instructions = line->detail->instructions,
		.cycles = line->detail->cycles,
		.cpu = sample->cpu,
		.flags = line->detail->flags,
		.data_src = sample->data_src,
		.phys_addr = sample->phys_addr,
		.data_page_size = sample->data_page_size,
		.code_page_size = sample->code_page_size,
		.cgroup = sample->cgroup,
		.mode = sample->misc & MISC_CPUMODE_MASK,
		.addr_is_named = line->event->addr_is_named,
		.misc = sample->misc,
		.raw_size = sample->raw_size,
		.raw = sample->raw,
		.branch_count = sample->branch_count,
		.branches = sample->branches,
		.callchain_count = sample->callchain_count,
		.callchain = sample->callchain,
		.event = line->event->name,
	};
}

int dlfilter_keeps(struct dlfilter *filter, enum dlfilter_stage stage,
		   const struct script_line *line, const char *comm, struct hind_error *err)
{
	if (!filter->stages[stage])
		return 1;

	struct shared_sample sample = share(line);
	filter->line = line;
	filter->comm = comm;
	int verdict = filter->stages[stage](filter->data, &sample, filter);
	filter->line = NULL;
	if (verdict < 0)
		return fail(err, HIND_ERR_SYSTEM, "the filter %s failed, and gave %d",
			    filter->spec->path, verdict);
	return !verdict;
}
