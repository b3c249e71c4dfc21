#include "report/info_spe.h"

#include "decode/spe_reader.h"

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
