#include "profile/totals.h"

#include "decode/spe_reader.h"
#include "perfdata/cursor.h"

int sample_counts_read(const struct recording *recording, struct hind_error *err,
		       struct sample_counts *out)
{
	if (!recording->file || !perf_file_record_count(recording->file, RECORD_SAMPLE))
		return 0;
	if (!vec_extend_to(&out->by_event, perf_file_header(recording->file)->events.count) ||
	    !vec_extend_to(&out->by_thread, system_thread_count(recording->system)))
		return fail_memory(err);

	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	TRY(perf_cursor_open(recording->file, PERF_FILE_ORDER, err, &cursor));
	const struct perf_record *record;
	int status;
	while ((status = perf_cursor_next(cursor, err, &record)) > 0) {
		if (record->type != RECORD_SAMPLE)
			continue;
		uint64_t time = record->id.time ? record->id.time : END_OF_TIME;
		out->by_thread
			.items[system_thread(recording->system, record->id.tid, time)->index]++;
		out->by_event.items[record->event->index]++;
		out->total++;
		if (record->id.time && (!out->first_time || time < out->first_time))
			out->first_time = time;
		out->last_time = max_u64(out->last_time, record->id.time);
	}
	return status;
}

static void count_operation(struct spe_counts *counts, const struct spe_operation *operation)
{
	const struct spe_record *record = &operation->payload.record;

	counts->records++;
	counts->stores += spe_stores(record);
	counts->loads += spe_accesses_memory(record) && !spe_stores(record);
	counts->branches += record->class == SPE_CLASS_BRANCH;
	if (operation->time && (!counts->first_time || operation->time < counts->first_time))
		counts->first_time = operation->time;
	counts->last_time = max_u64(counts->last_time, operation->time);
}

int sample_counts_add_spe(const struct recording *recording, struct progress progress,
			  struct hind_error *err, struct tally *tally, struct sample_counts *counts)
{
	if (!vec_extend_to(&counts->by_thread, system_thread_count(recording->system)))
		return fail_memory(err);

	AUTO_SPE_READER struct spe_reader *reader = NULL;
	TRY(spe_reader_open(recording,
			    (struct spe_reader_options){ .progress = progress, .tally = tally },
			    err, &reader));
	struct spe_item item;
	int status;
	while ((status = spe_reader_next(reader, err, &item)) > 0) {
		if (item.kind != SPE_ITEM_OPERATION)
			continue;
		count_operation(&counts->spe, item.operation);
		counts->by_thread.items[item.operation->origin.context.thread->index]++;
	}
	return status;
}

void sample_counts_free(struct sample_counts *counts)
{
	vec_free(&counts->by_event);
	vec_free(&counts->by_thread);
}

static int by_ids(const void *left, const void *right)
{
	const struct thread *a = ((const struct thread_total *)left)->thread;
	const struct thread *b = ((const struct thread_total *)right)->thread;

	if (a->pid != b->pid)
		return a->pid > b->pid ? 1 : -1;
	return a->tid != b->tid ? (a->tid > b->tid ? 1 : -1) : compare_u64(a->index, b->index);
}

bool thread_totals_list(const struct recording *recording, const struct tally *tally,
			const struct sample_counts *samples, thread_totals *out)
{
	for (size_t i = 0; i < system_thread_count(recording->system); i++) {
		struct thread_tally traced = i < tally->threads.count ? tally->threads.items[i]
								      : (struct thread_tally){ 0 };
		uint64_t until;
		struct thread_total row = {
			.thread = system_thread_at(recording->system, i),
			.instructions = traced.instructions,
			.branches = traced.branches,
			.samples = i < samples->by_thread.count ? samples->by_thread.items[i] : 0,
		};
		row.comm = system_comm(recording->system, row.thread, END_OF_TIME, &until);
		if ((traced.ran || row.samples) && !vec_push(out, row))
			return false;
	}
	vec_sort(out, by_ids);
	return true;
}

struct tree_totals tree_totals_of(const struct call_tree *tree)
{
	struct tree_totals totals = { .calls = tree->folded_calls };

	vec_for_each(node, &tree->nodes) {
		weight_add(&totals.weight, node->self);
		totals.calls += node->calls;
	}
	vec_for_each(times, &tree->pauses)
		pause_times_add(&totals.paused, *times);
	return totals;
}
