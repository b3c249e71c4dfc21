#include "profile/accesses.h"

#include "decode/spe_reader.h"
#include "perfdata/data_source.h"
#include "spe/source.h"

#define UNKNOWN_SOURCE "unknown"

static unsigned trait_if(bool holds, enum access_trait trait)
{
	return (unsigned)holds << trait;
}

/* Newer kernels give a level's number, older ones only its bit. 0 if there is neither. */
static unsigned level_of(union data_source source)
{
	static const struct {
		uint16_t bits, number;
	} levels[] = {
		{ LEVEL_L1, 1 },
		{ LEVEL_FILL_BUFFER, LEVEL_NUMBER_FILL_BUFFER },
		{ LEVEL_L2, 2 },
		{ LEVEL_L3, 3 },
		{ LEVEL_RAM | LEVEL_REMOTE_RAM | LEVEL_FAR_RAM, LEVEL_NUMBER_RAM },
		{ LEVEL_REMOTE_CACHE | LEVEL_FAR_CACHE, LEVEL_NUMBER_ANY_CACHE },
		{ LEVEL_IO | LEVEL_UNCACHED, LEVEL_NUMBER_IO },
	};

	if (source.level_number && source.level_number != LEVEL_NUMBER_UNKNOWN)
		return source.level_number;
	for (size_t i = 0; i < COUNT_OF(levels); i++)
		if (source.level & levels[i].bits)
			return levels[i].number;
	return 0;
}

static bool is_remote(union data_source source)
{
	return source.remote || (source.level & (LEVEL_REMOTE_RAM | LEVEL_FAR_RAM |
						 LEVEL_REMOTE_CACHE | LEVEL_FAR_CACHE));
}

static const char *source_name(union data_source source)
{
	static const struct {
		const char *hit, *miss, *modified, *remote;
	} names[LEVEL_NUMBER_UNKNOWN] = {
		[1] = { .hit = "l1", .miss = "l1-miss" },
		[2] = { "l2", "l2-miss", "l2-hitm", "remote-cache" },
		[3] = { "l3", "l3-miss", "l3-hitm", "remote-cache" },
		[4] = { "l4", "l4-miss", "l4-hitm", "remote-cache" },
		[LEVEL_NUMBER_CXL] = { .hit = "cxl" },
		[LEVEL_NUMBER_IO] = { .hit = "io" },
		[LEVEL_NUMBER_ANY_CACHE] = { .hit = "cache", .remote = "remote-cache" },
		[LEVEL_NUMBER_FILL_BUFFER] = { .hit = "fill-buffer" },
		[LEVEL_NUMBER_RAM] = { .hit = "dram", .remote = "remote-dram" },
		[LEVEL_NUMBER_PERSISTENT] = { .hit = "pmem", .remote = "remote-pmem" },
	};
	unsigned level = level_of(source);

	if ((source.level & SOURCE_MISS) && names[level].miss)
		return names[level].miss;
	if (is_remote(source) && names[level].remote)
		return names[level].remote;
	if ((source.snoop & SNOOP_MODIFIED) && names[level].modified)
		return names[level].modified;
	return names[level].hit ? names[level].hit : UNKNOWN_SOURCE;
}

unsigned access_traits_of_sample(const struct perf_sample *sample)
{
	union data_source source = { .value = sample->data_src };
	unsigned level = level_of(source);
	bool missed = source.level & SOURCE_MISS;
	bool past_caches = level == LEVEL_NUMBER_RAM || level == LEVEL_NUMBER_PERSISTENT ||
			   level == LEVEL_NUMBER_CXL || is_remote(source);

	return trait_if(source.operation & OPERATION_LOAD, ACCESS_LOAD) |
	       trait_if(source.operation & OPERATION_STORE, ACCESS_STORE) |
	       trait_if(level > 1 || missed || past_caches, ACCESS_L1_MISS) |
	       trait_if(past_caches || (level == 3 && missed), ACCESS_LLC_MISS) |
	       trait_if(source.tlb & SOURCE_MISS, ACCESS_TLB_MISS);
}

static struct access access_of_operation(const struct spe_operation *operation)
{
	const struct spe_record *record = &operation->payload.record;
	uint32_t midr = operation->payload.midr;
	struct access access = {
		.space = operation->origin.context.space,
		.pid = operation->origin.pid,
		.cpu = operation->origin.cpu,
		.thread = operation->origin.context.thread,
		.comm = operation->origin.context.comm,
		.traits = trait_if(spe_accesses_memory(record),
				   spe_stores(record) ? ACCESS_STORE : ACCESS_LOAD) |
			  trait_if(record->events & SPE_L1_REFILL, ACCESS_L1_MISS) |
			  trait_if(record->events & SPE_LLC_MISS, ACCESS_LLC_MISS) |
			  trait_if(record->events & SPE_TLB_WALK, ACCESS_TLB_MISS) |
			  trait_if(record->events & SPE_MISPREDICTED, ACCESS_BRANCH_MISS),
		.ip = spe_address(record, SPE_PC),
		.has_latency = spe_has_counter(record, SPE_TOTAL),
		.latency = record->counters[SPE_TOTAL],
		.has_address = spe_has_address(record, SPE_VIRTUAL),
		.address = spe_address(record, SPE_VIRTUAL),
		.source = spe_source_name(record, midr),
		.source_code = record->source,
		.is_branch = record->class == SPE_CLASS_BRANCH,
		.falls_through = record->events & SPE_NOT_TAKEN,
		.target = spe_address(record, SPE_TARGET),
	};
	if (!(record->has & SPE_HAS_SOURCE))
		access.source =
			source_name((union data_source){ .value = spe_data_source(record, midr) });
	return access;
}

struct access_walk {
	const struct recording *recording;
	const struct filter *filter;
	struct access_visitor visitor;
	/* perf inject makes several samples of an SPE record. This event has one for
	 * each access. */
	const struct perf_event *only_event;
	bool found;
};

static int visit_sample(struct access_walk *walk, const struct perf_record *record,
			struct hind_error *err)
{
	if (!(record->event->attr.sample_type & SAMPLE_DATA_SRC) ||
	    (walk->only_event && record->event != walk->only_event))
		return 0;

	struct perf_sample sample;
	perf_record_sample(record, &sample);
	union data_source source = { .value = sample.data_src };
	struct context context =
		system_context(walk->recording->system, sample.tid, record->sequence);
	struct access access = {
		.space = context.space,
		.pid = sample.pid,
		.cpu = sample.cpu,
		.thread = context.thread,
		.comm = context.comm,
		.traits = access_traits_of_sample(&sample),
		.ip = sample.ip,
		.has_latency = sample.weight,
		.latency = min_u64(sample.weight, UINT32_MAX),
		.has_address = sample.addr,
		.address = sample.addr,
		.page_size = sample.data_page_size,
		.source = source_name(source),
	};
	if (!access_is_to_memory(&access))
		return 0;

	walk->found = true;
	bool passes = filter_accepts_time(walk->filter, sample.time) &&
		      filter_accepts_cpu(walk->filter, sample.cpu) &&
		      filter_accepts_thread(walk->filter, sample.pid, sample.tid, context.comm);
	return passes ? walk->visitor.visit(walk->visitor.context, &access, err) : 0;
}

static int visit_item(struct access_walk *walk, const struct spe_item *item, struct hind_error *err)
{
	if (item->kind == SPE_ITEM_RECORD && item->record->type == RECORD_SAMPLE)
		return visit_sample(walk, item->record, err);
	if (item->kind != SPE_ITEM_OPERATION)
		return 0;

	walk->found = true;
	if (!spe_operation_passes(item->operation, walk->filter))
		return 0;
	struct access access = access_of_operation(item->operation);
	return walk->visitor.visit(walk->visitor.context, &access, err);
}

static const struct perf_event *injected_memory_event(const struct perf_file *file)
{
	vec_for_each(event, &perf_file_header(file)->events)
		if ((*event)->attr.type == EVENT_HARDWARE && strcmp((*event)->name, "memory") == 0)
			return *event;
	return NULL;
}

int accesses_visit_all(const struct recording *recording, const struct filter *filter,
		       struct progress progress, struct access_visitor visitor,
		       struct hind_error *err, struct tally *tally)
{
	struct access_walk walk = { .recording = recording,
				    .filter = filter,
				    .visitor = visitor,
				    .only_event = recording->file
							  ? injected_memory_event(recording->file)
							  : NULL };
	AUTO_SPE_READER struct spe_reader *reader = NULL;
	TRY(spe_reader_open(
		recording,
		(struct spe_reader_options){
			.unpacks = true, .progress = progress, .tally = tally, .filter = filter },
		err, &reader));

	struct spe_item item;
	int status;
	while ((status = spe_reader_next(reader, err, &item)) > 0)
		TRY(visit_item(&walk, &item, err));
	TRY(status);
	if (!walk.found && !recording->has_spe)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has no memory samples; record with perf mem record, or on Arm with "
			    "-e arm_spe//",
			    recording->name);
	return 0;
}
