#include "export/sqlite/rows.h"

#include "samples/branch_words.h"
#include "samples/payload_parts.h"

enum { SWITCH_OUT = 1, SWITCH_PREEMPTED = 2 };

#define ADD(database, table, ...) database_add_numbers(database, table, (uint64_t[]){ __VA_ARGS__ })

static void add_frequency(struct database *database, uint64_t id,
			  struct payload_frequency frequency)
{
	ADD(database, SQL_CBR, id, frequency.ratio, frequency.mhz, frequency.percent);
}

static void add_payload(struct database *database, const struct perf_sample *sample, uint64_t id)
{
	/* After the id, the columns are these parts. */
	static const struct {
		enum schema_table table;
		const char *keys[3];
	} layouts[PAYLOAD_KINDS] = {
		[PAYLOAD_PTWRITE] = { SQL_PTWRITE, { "payload", "exact_ip" } },
		[PAYLOAD_MWAIT] = { SQL_MWAIT, { "hints", "extensions" } },
		[PAYLOAD_PWRE] = { SQL_PWRE, { "cstate", "sub_cstate", "hw" } },
		[PAYLOAD_EXSTOP] = { SQL_EXSTOP, { "exact_ip" } },
		[PAYLOAD_PWRX] = { SQL_PWRX, { "deepest_cstate", "last_cstate", "wake_reason" } },
	};
	uint64_t kind = sample->event->attr.config, row[1 + COUNT_OF(layouts->keys)] = { id };

	for (size_t i = 0; i < COUNT_OF(layouts->keys) && layouts[kind].keys[i]; i++)
		row[1 + i] = payload_get(sample, layouts[kind].keys[i]);
	if (layouts[kind].keys[0])
		database_add_numbers(database, layouts[kind].table, row);
	else if (kind == PAYLOAD_CBR)
		add_frequency(database, id, payload_frequency(sample));
}

static uint64_t *put(uint64_t *next, const uint64_t *values, size_t count)
{
	memcpy(next, values, count * sizeof(*values));
	return next + count;
}

#define PUT(next, ...) \
	put(next, (uint64_t[]){ __VA_ARGS__ }, COUNT_OF(((uint64_t[]){ __VA_ARGS__ })))

uint64_t rows_add_sample(struct catalog *catalog, const struct item *item,
			 const struct sample_place *place, bool with_calls)
{
	const struct perf_sample *sample = &item->sample;
	uint64_t id = catalog_next_id(catalog, SQL_SAMPLES), row[SQL_MOST_COLUMNS], *next = row;
	uint64_t event = catalog_event(catalog, sample->event);
	uint32_t flags = item->detail.flags;
	struct thread_ids who = catalog_thread(catalog, item->context.thread);
	struct location_ids from = catalog_symbol_range(catalog, place->from.range), to = { 0 };
	if (place->to.range)
		to = catalog_symbol_range(catalog, place->to.range);

	next = PUT(next, id, event, catalog->machine, who.thread, who.comm);
	next = PUT(next, from.dso, from.symbol, place->from.offset, sample->ip);
	next = PUT(next, sample->time, sample->cpu);
	next = PUT(next, to.dso, to.symbol, place->to.offset, sample->addr);
	if (!with_calls)
		next = PUT(next, sample->period, sample->weight, sample->transaction,
			   sample->data_src);
	PUT(next, flags & ~BRANCH_STATE_FLAGS, (flags & BRANCH_IN_TX) != 0, place->call_path,
	    item->detail.instructions, item->detail.cycles, flags);
	database_add_numbers(catalog->database, SQL_SAMPLES, row);

	if (has_payload(sample))
		add_payload(catalog->database, sample, id);
	return id;
}

/* One of the two threads of a switch. */
struct switch_side {
	const struct thread *thread; /* NULL if no record has named it */
	bool passes;
};

static struct switch_side side_of(struct catalog *catalog, const struct perf_record *record,
				  int32_t tid, const struct filter *filter)
{
	struct context context = system_context(catalog->names->system, tid, record->sequence);
	const struct thread *thread = context.thread;

	if (!name_book_find(catalog->names, thread)->named)
		return (struct switch_side){ 0 };
	return (struct switch_side){ .thread = thread,
				     .passes = filter_accepts_thread(filter, thread->pid,
								     thread->tid, context.comm) };
}

static struct thread_ids ids_of(struct catalog *catalog, struct switch_side side)
{
	return side.thread ? catalog_thread(catalog, side.thread) : (struct thread_ids){ 0 };
}

static bool does_work(struct switch_side side)
{
	return side.thread && side.thread->tid;
}

void rows_add_switch(struct catalog *catalog, const struct perf_record *record,
		     const struct filter *filter)
{
	struct perf_switch change = perf_record_switch(record);
	struct switch_side own = side_of(catalog, record, record->id.tid, filter);
	struct switch_side other = side_of(catalog, record, change.other_tid, filter);
	if (!filter_accepts_cpu(filter, record->id.cpu))
		return;

	/* perf filters switches only by CPU. Threads are numbered as if this did too. */
	struct thread_ids first = ids_of(catalog, own), second = ids_of(catalog, other);
	if (!filter_accepts_time(filter, record->id.time) || (!own.passes && !other.passes) ||
	    (!does_work(own) && !does_work(other)))
		return;

	struct thread_ids out = change.out ? first : second, in = change.out ? second : first;
	ADD(catalog->database, SQL_SWITCHES, catalog_next_id(catalog, SQL_SWITCHES),
	    catalog->machine, record->id.time, record->id.cpu, out.thread, out.comm, in.thread,
	    in.comm, change.out ? SWITCH_OUT | (change.preempted ? SWITCH_PREEMPTED : 0) : 0);
}
