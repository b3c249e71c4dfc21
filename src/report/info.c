#include "report/info.h"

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
	const struct thread *a = ((const struct thread_row *)left)->thread;
	const struct thread *b = ((const struct thread_row *)right)->thread;

	if (a->pid != b->pid)
		return a->pid > b->pid ? 1 : -1;
	return a->tid != b->tid ? (a->tid > b->tid ? 1 : -1) : compare_u64(a->index, b->index);
}

bool info_list_threads(const struct recording *recording, const struct tally *tally,
		       const struct sample_counts *samples, thread_rows *out)
{
	for (size_t i = 0; i < system_thread_count(recording->system); i++) {
		struct thread_tally traced = i < tally->threads.count ? tally->threads.items[i]
								      : (struct thread_tally){ 0 };
		uint64_t until;
		struct thread_row row = {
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

const char *info_trace_kind(const struct recording *recording)
{
	static const char *const kinds[] = {
		[AUXTRACE_INTEL_PT] = "intel_pt",	[AUXTRACE_INTEL_BTS] = "intel_bts",
		[AUXTRACE_CS_ETM] = "cs_etm",		[AUXTRACE_ARM_SPE] = "arm_spe",
		[AUXTRACE_S390_CPUMSF] = "s390_cpumsf", [AUXTRACE_HISI_PTT] = "hisi_ptt",
	};
	uint32_t raw_type = recording->has_spe ? AUXTRACE_ARM_SPE : AUXTRACE_INTEL_PT;
	uint32_t type = recording->file ? perf_file_aux(recording->file)->type : raw_type;
	return type < COUNT_OF(kinds) ? kinds[type] : "unknown";
}

const char *info_clock_kind(const struct recording *recording)
{
	if (recording->has_pt && recording->pt.timeless)
		return "none";
	return recording_is_emulated(recording) ? "virtual" : "real";
}
