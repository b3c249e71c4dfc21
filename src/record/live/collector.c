#include "record/live/collector.h"

#include "record/plan/trace_unit.h"

/* Gives 1 if it has changed @map. */
static int see_map(struct collector *collector, struct perf_mmap *map, struct hind_error *err)
{
	TRY(trigger_see_map(collector->trigger, map, err));
	return collector->build_ids ? build_ids_see_map(collector->build_ids, map, err) : 0;
}

static int write_maps(struct collector *collector, struct map_list *maps, uint16_t cpumode,
		      struct hind_error *err)
{
	vec_for_each(map, &maps->all) {
		if (!map->executable && !collector->origin->event->attr.mmap_data)
			continue;
		TRY(see_map(collector, map, err));
		perf_write_mmap(collector->writer, collector->origin, cpumode, map);
	}
	return 0;
}

static int collect_kernel(struct collector *collector, struct hind_error *err)
{
	const struct plan *plan = collector->evlist->plan;
	AUTO_MAP_LIST struct map_list maps = { 0 };
	TRY(map_list_read_kernel(&maps, plan->host, err));
	if (!maps.all.count)
		advise(plan->adviser, ADVICE_WARNING,
		       "the kernel hides its addresses, so its functions will have no names; run "
		       "as root, or lower kernel.kptr_restrict");
	return write_maps(collector, &maps, MISC_KERNEL, err);
}

int collect_existing(struct collector *collector, struct hind_error *err)
{
	const struct plan *plan = collector->evlist->plan;
	if (plan_sees_kernel(plan))
		TRY(collect_kernel(collector, err));

	AUTO_ID_LIST id_list all = { 0 };
	if (plan->target == TARGET_CPUS)
		TRY(id_list_read_folder(&all, plan->host->proc, err));
	AUTO_MAP_LIST struct map_list maps = { 0 };
	vec_for_each(pid, plan->target == TARGET_CPUS ? &all : &plan->processes) {
		TRY(write_existing_threads(collector->writer, collector->origin, plan->host, *pid,
					   err));
		TRY(map_list_read(&maps, plan->host, *pid, err));
		TRY(write_maps(collector, &maps, MISC_USER, err));
	}
	return 0;
}

/* Gives 1 if it has written another record in its place. */
static int see_map_record(struct collector *collector, const struct perf_record *record,
			  struct hind_error *err)
{
	struct perf_mmap map = perf_record_mmap(record);
	const uint8_t *trailer = (const uint8_t *)map.path + align_up(strlen(map.path) + 1, 8);
	int changed = see_map(collector, &map, err);
	if (changed > 0)
		perf_rewrite_mmap(collector->writer, record->misc & MISC_CPUMODE_MASK, &map,
				  trailer, record->bytes + record->size - trailer);
	return changed;
}

/* The same. */
static int see_record(struct collector *collector, struct outlet *outlet,
		      const struct perf_record *record, struct hind_error *err)
{
	struct record_totals *totals = collector->totals;
	if (record->type == RECORD_SAMPLE) {
		totals->samples++;
	} else if (record->type == RECORD_LOST || record->type == RECORD_LOST_SAMPLES) {
		totals->lost_records += perf_record_lost(record).count;
	} else if (record->type == RECORD_AUX &&
		   perf_record_aux(record).flags & AUX_FLAG_TRUNCATED) {
		totals->trace_losses++;
		outlet->stalled = true;
		outlet->last_loss = perf_record_aux(record).offset + perf_record_aux(record).size;
	} else if (record->type == RECORD_MMAP2) {
		return see_map_record(collector, record, err);
	} else if (record->type == RECORD_COMM && perf_record_comm(record).exec) {
		return trigger_see_exec(collector->trigger, perf_record_comm(record).pid, err);
	} else if (collector->evlist->plan->request->kcore && is_about_bpf_code(record)) {
		const struct text *buffer = &collector->buffer;
		const char *next = (const char *)record->bytes + record->size;
		return bpf_programs_keep(&collector->bpf_programs, collector->evlist, record,
					 span_of(next, buffer->bytes + buffer->size - next, false),
					 collector->writer, err);
	} else if (record->type == RECORD_FORK && collector->trigger->timer) {
		struct perf_task task = perf_record_task(record);
		return uprobes_see_task(&collector->trigger->timer->uprobes, task.pid, task.tid,
					err);
	}
	return 0;
}

/* These give 1 if the ring had anything. */

static int collect_records(struct collector *collector, struct outlet *outlet,
			   struct hind_error *err)
{
	struct text *buffer = &collector->buffer;
	ring_take_records(&outlet->ring, buffer);
	if (buffer->failed)
		return fail_memory(err);
	for (size_t at = 0; at < buffer->size;) {
		const struct perf_event_header *header = (const void *)(buffer->bytes + at);
		if (header->size < sizeof(*header) || header->size > buffer->size - at)
			return fail(err, HIND_ERR_FORMAT,
				    "the kernel's buffer holds a damaged record");
		struct perf_record record = { .type = header->type,
					      .misc = header->misc,
					      .size = header->size,
					      .bytes = (const uint8_t *)header,
					      .event = collector->origin->event };
		int replaced = see_record(collector, outlet, &record, err);
		TRY(replaced);
		if (!replaced)
			perf_write_records(collector->writer, record.bytes, record.size);
		at += record.size;
	}
	return buffer->size > 0;
}

static void write_piece(struct collector *collector, const struct outlet *outlet,
			struct held_trace piece, uint64_t reference)
{
	struct perf_auxtrace trace = {
		.size = piece.size,
		.offset = piece.end - piece.size,
		.reference = reference,
		.idx = outlet - collector->evlist->outlets.items,
		.tid = outlet->tid,
		.cpu = outlet->cpu,
	};
	if (trace.size)
		perf_write_auxtrace(collector->writer, &trace, piece.bytes);
	collector->totals->trace_size += trace.size;
}

static int write_trace(struct collector *collector, const struct outlet *outlet, uint64_t reference,
		       struct hind_error *err)
{
	const struct text *buffer = &collector->buffer;
	if (buffer->failed)
		return fail_memory(err);
	struct held_trace piece = { .bytes = (uint8_t *)buffer->bytes,
				    .size = buffer->size,
				    .end = outlet->ring.position };
	write_piece(collector, outlet, piece, reference);
	return buffer->size > 0;
}

/* The kernel disables an event whose ring is full, but only a moment after it has published the
 * head, and not always with a record. So enabling it once may be too early, and is repeated until
 * trace comes again. The slow write to the file waits until tracing goes on. */
static int collect_trace(struct collector *collector, struct outlet *outlet, bool running,
			 struct hind_error *err)
{
	const struct evlist *evlist = collector->evlist;
	ring_take_trace(&outlet->ring, &collector->buffer);
	size_t size = collector->buffer.size;
	if (running && (size || outlet->stalled))
		evlist_set_tracing(evlist, outlet, true);
	if (size)
		outlet->stalled = size > outlet->ring.trace_size / 2;
	return write_trace(collector, outlet, evlist->kernel->read_counter(), err);
}

/* The kernel has no record of a loss if the trace filled its ring to the last byte and no further,
 * or if the ring of records was full too. A reader would then decode across the hole. @trace and
 * @records are how many bytes each ring just had. */
static void tell_of_silent_loss(struct collector *collector, struct outlet *outlet, uint64_t trace,
				uint64_t records)
{
	enum { ROOM_FOR_LOSS = 256 }; /* its record, after one of lost records */
	const struct ring_pair *ring = &outlet->ring;
	bool lacked_room = ring->records_size - records < ROOM_FOR_LOSS;
	/* PT stops at the end of a run of pages, so a full ring can have a part to spare. */
	bool may_have_lost = trace >= (lacked_room ? ring->trace_size / 2 : ring->trace_size - 1);
	if (!may_have_lost || outlet->last_loss == ring->position)
		return;

	struct perf_origin origin = { .event = collector->origin->event,
				      .id = { .pid = -1, .tid = outlet->tid, .cpu = outlet->cpu } };
	perf_write_aux(collector->writer, &origin,
		       &(struct perf_aux){ .offset = ring->position, .flags = AUX_FLAG_TRUNCATED });
	collector->totals->trace_losses++;
}

/* Records come second, so that one that tells of a full ring is not forgotten with its trace. */
static int collect_outlet(struct collector *collector, struct outlet *outlet, bool running,
			  struct hind_error *err)
{
	bool streams = collector->evlist->plan->aux_mode == AUX_MODE_FULL && outlet->ring.trace;
	uint64_t before = outlet->ring.position;

	int trace = streams ? collect_trace(collector, outlet, running, err) : 0;
	TRY(trace);
	/* A fault of SPE disables the event even if its ring is overwritten. Nothing shows there
	 * when trace comes again. */
	if (!streams && running && outlet->stalled)
		evlist_set_tracing(collector->evlist, outlet, true);
	int records = collect_records(collector, outlet, err);
	TRY(records);
	if (trace)
		tell_of_silent_loss(collector, outlet, outlet->ring.position - before,
				    collector->buffer.size);
	return trace || records;
}

int collect_round(struct collector *collector, bool running, struct hind_error *err)
{
	bool any = false;
	vec_for_each(outlet, &collector->evlist->outlets) {
		int status =
			outlet->ring.page ? collect_outlet(collector, outlet, running, err) : 0;
		TRY(status);
		any |= status;
	}
	if (!any)
		return perf_writer_check(collector->writer, err);
	perf_write_finished_round(collector->writer);
	return perf_writer_flush(collector->writer, err);
}

int collect_snapshot(struct collector *collector, bool running, struct hind_error *err)
{
	struct evlist *evlist = collector->evlist;
	vec_for_each(outlet, &evlist->outlets)
		evlist_set_tracing(evlist, outlet, false);
	bool overlap = plan_aux_event(evlist->plan)->unit->snapshots_overlap;
	uint64_t reference = evlist->kernel->read_counter();
	vec_for_each(outlet, &evlist->outlets) {
		if (!outlet->ring.trace)
			continue;
		ring_take_snapshot(&outlet->ring, evlist->plan->snapshot_size, overlap,
				   &collector->buffer);
		if (running)
			evlist_set_tracing(evlist, outlet, true);
		TRY(write_trace(collector, outlet, reference, err));
	}
	collector->totals->snapshots++;
	return perf_writer_flush(collector->writer, err);
}

int collect_held_snapshot(struct collector *collector, bool running, struct hind_error *err)
{
	struct evlist *evlist = collector->evlist;
	struct held_snapshot *snapshot =
		held_snapshots_add(&collector->held, evlist->outlets.count);
	if (!snapshot)
		return fail_memory(err);
	vec_for_each(outlet, &evlist->outlets)
		evlist_set_tracing(evlist, outlet, false);
	snapshot->reference = evlist->kernel->read_counter();
	vec_for_each(outlet, &evlist->outlets) {
		if (!outlet->ring.trace)
			continue;
		ring_take_whole_snapshot(&outlet->ring, evlist->plan->snapshot_size,
					 &collector->buffer);
		if (running)
			evlist_set_tracing(evlist, outlet, true);
		if (!held_trace_fill(&snapshot->traces.items[outlet - evlist->outlets.items],
				     &collector->buffer, outlet->ring.position))
			return fail_memory(err);
	}
	return 0;
}

/* They come out as if only these had been taken. */
int write_held_snapshots(struct collector *collector, struct hind_error *err)
{
	const struct evlist *evlist = collector->evlist;
	const struct held_snapshot *previous = NULL;
	vec_for_each(snapshot, &collector->held.all) {
		bool overlap = plan_aux_event(evlist->plan)->unit->snapshots_overlap;
		for (size_t i = 0; i < snapshot->traces.count; i++) {
			struct held_trace piece = snapshot->traces.items[i];
			uint64_t fresh = piece.end - (previous ? previous->traces.items[i].end : 0);
			if (!overlap && fresh < piece.size)
				piece = (struct held_trace){ .bytes = piece.bytes + piece.size -
								      fresh,
							     .size = fresh,
							     .end = piece.end };
			if (fresh)
				write_piece(collector, &evlist->outlets.items[i], piece,
					    snapshot->reference);
		}
		previous = snapshot;
		collector->totals->snapshots++;
		TRY(perf_writer_flush(collector->writer, err));
	}
	return 0;
}

void collector_free(struct collector *collector)
{
	text_free(&collector->buffer);
	held_snapshots_free(&collector->held);
}
