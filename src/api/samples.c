#include "samples/samples.h"
#include "api/reader.h"
#include "api/sample_copy.h"
#include "script/values.h"
#include "spe/fields.h"
#include "system/tracepoints.h"

/* Samples are made ahead until there are this many, or their parts take this much. */
enum { SAMPLES_AHEAD = 1024, PARTS_AHEAD = 4 << 20 };
enum { MOST_REGISTERS = 64 };

_Static_assert(sizeof(struct hind_branch_entry) == sizeof(struct perf_branch),
	       "branch stacks are copied as they are");

struct samples {
	struct sample_source *source;
	struct sample_filter sample_filter;
	struct tracepoints *tracepoints;		/* NULL for a raw trace */
	field_list fields;				/* of the sample being made */
	struct hind_register registers[MOST_REGISTERS]; /* by number, without values */
	bool ended;

	VEC(struct hind_sample) made;
	size_t given;
	struct arena parts; /* of those */
};

static enum hind_spe_operation operation_of(const struct spe_record *record)
{
	if (spe_accesses_memory(record))
		return spe_stores(record) ? HIND_SPE_STORE : HIND_SPE_LOAD;
	return record->class == SPE_CLASS_BRANCH ? HIND_SPE_BRANCH : HIND_SPE_OTHER;
}

static struct hind_spe spe_of(const struct perf_sample *sample)
{
	struct spe_payload payload;
	if (!spe_payload_parse(sample, &payload))
		return (struct hind_spe){ .operation = HIND_SPE_NONE };

	const struct spe_record *record = &payload.record;
	return (struct hind_spe){
		.operation = operation_of(record),
		.subclass = record->subclass,
		.events = record->events,
		.total_latency = record->counters[SPE_TOTAL],
		.issue_latency = record->counters[SPE_ISSUE],
		.translation_latency = record->counters[SPE_TRANSLATION],
		.exception_level = spe_exception_level(record->addresses[SPE_PC]),
		.virtual_address = spe_address(record, SPE_VIRTUAL),
		.physical_address = spe_address(record, SPE_PHYSICAL),
		.branch_target = spe_address(record, SPE_TARGET),
		.source = record->source,
		.packets = record->bytes,
		.packets_size = record->size,
	};
}

/* It borrows from @item and @fields. */
static struct hind_sample sample_of(const struct item *item, const field_list *fields)
{
	const struct perf_sample *sample = &item->sample;

	return (struct hind_sample){
		.time = sample->time,
		.ip = sample->ip,
		.pid = sample->pid,
		.tid = sample->tid,
		.cpu = sample->cpu,
		.flags = item->detail.flags,
		.event = sample->event->name,
		.comm = item->context.comm,
		.period = sample->period,
		.addr = sample->addr,
		.phys_addr = sample->phys_addr,
		.weight = sample->weight,
		.data_src = sample->data_src,
		.callchain = sample->callchain_count ? sample->callchain : NULL,
		.callchain_count = sample->callchain_count,
		.branches = sample->branch_count ? (const void *)sample->branches : NULL,
		.branch_count = sample->branch_count,
		.raw = sample->raw,
		.raw_size = sample->raw_size,
		.fields = fields->count ? fields->items : NULL,
		.field_count = fields->count,
		.spe = spe_of(sample),
	};
}

static int name_registers(struct samples *samples, const char *arch, struct hind_error *err)
{
	AUTO_TEXT struct text name = { 0 };

	for (unsigned number = 0; number < MOST_REGISTERS; number++) {
		struct hind_register *named = &samples->registers[number];
		name.size = 0;
		script_register_name(arch ? arch : "", number, &name);
		if (name.failed)
			return fail_memory(err);
		named->number = number;
		memcpy(named->name, name.bytes, min_u64(name.size, sizeof(named->name) - 1));
	}
	return 0;
}

/* Gives @room, or NULL if there are none. */
static const struct hind_register *list_registers(const struct samples *samples,
						  const struct perf_registers *recorded,
						  struct hind_register *room, size_t *count)
{
	for (uint64_t mask = recorded->mask; mask; mask &= mask - 1, ++*count) {
		room[*count] = samples->registers[__builtin_ctzll(mask)];
		room[*count].value = recorded->values[*count];
	}
	return *count ? room : NULL;
}

static int add_sample(void *context, const struct item *item, struct hind_error *err)
{
	struct samples *samples = context;

	samples->fields.count = 0;
	if (samples->tracepoints &&
	    !tracepoints_fields(samples->tracepoints, &item->sample, &samples->fields))
		return fail_memory(err);

	struct hind_sample sample = sample_of(item, &samples->fields);
	struct hind_register user[MOST_REGISTERS], interrupt[MOST_REGISTERS];
	sample.user_registers = list_registers(samples, &item->sample.user_registers, user,
					       &sample.user_register_count);
	sample.interrupt_registers = list_registers(samples, &item->sample.interrupt_registers,
						    interrupt, &sample.interrupt_register_count);

	void *room = arena_alloc(&samples->parts, sample_parts_size(&sample));
	if (!room)
		return fail_memory(err);
	sample_move_parts(&sample, room);
	return vec_push(&samples->made, sample) ? 0 : fail_memory(err);
}

static int open_samples(void *reader, const struct request *request, struct hind_error *err)
{
	struct samples *samples = reader;
	const struct recording *recording = request->recording;
	struct source_options options = { .itrace = request->itrace,
					  .filter = &request->filter,
					  .progress = handle_progress(request->handle) };

	TRY(sample_source_open(recording, &options, err, &samples->source));
	samples->sample_filter = (struct sample_filter){ .file = recording->file,
							 .events = &samples->source->events,
							 .filter = &request->filter,
							 .visit = add_sample,
							 .context = samples };
	if (!recording->file)
		return 0;
	TRY(name_registers(samples, recording_header(recording)->arch, err));
	return tracepoints_load(recording_header(recording), err, &samples->tracepoints);
}

static int make_samples(struct samples *samples, struct hind_error *err)
{
	samples->made.count = samples->given = 0;
	arena_free(&samples->parts);

	while (!samples->ended && samples->made.count < SAMPLES_AHEAD &&
	       samples->parts.reserved < PARTS_AHEAD) {
		const struct item *item;
		int status = samples->source->next(samples->source, err, &item);
		TRY(status);
		samples->ended = !status;
		if (status && item->kind == ITEM_SAMPLE)
			TRY(sample_filter_add(&samples->sample_filter, item, err));
	}
	return 0;
}

static ptrdiff_t read_samples(void *reader, void *items, size_t count, struct hind_error *err)
{
	struct samples *samples = reader;

	if (samples->given == samples->made.count)
		TRY(make_samples(samples, err));
	count = min_u64(count, samples->made.count - samples->given);
	if (count)
		memcpy(items, samples->made.items + samples->given,
		       count * sizeof(struct hind_sample));
	samples->given += count;
	return (ptrdiff_t)count;
}

static void close_samples(void *reader)
{
	struct samples *samples = reader;

	sample_filter_free(&samples->sample_filter);
	sample_source_close(samples->source);
	tracepoints_destroy(samples->tracepoints);
	vec_free(&samples->fields);
	vec_free(&samples->made);
	arena_free(&samples->parts);
}

const struct reader_kind sample_reader = {
	.type = "hind_sample",
	.item_size = sizeof(struct hind_sample),
	.first_item_size = FIRST_SAMPLE_SIZE,
	.reader_size = sizeof(struct samples),
	.has_pointers = true,
	.open = open_samples,
	.read = read_samples,
	.close = close_samples,
};
