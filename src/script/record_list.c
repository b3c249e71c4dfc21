#include "script/record_list.h"

static size_t size_of_copy(const struct perf_record *record)
{
	return sizeof(*record) + align_up(record->size, sizeof(uint64_t));
}

int record_list_add(struct record_list *list, const struct script_printer *printer,
		    const struct perf_record *record, uint64_t *weight, struct hind_error *err)
{
	if (!script_may_print(printer, record))
		return 0;

	size_t size = size_of_copy(record);
	char *copy = text_reserve(&list->copies, size);
	if (!copy)
		return fail_memory(err);
	memcpy(copy, record, sizeof(*record));
	memcpy(copy + sizeof(*record), record->bytes, record->size);
	list->copies.size += size;
	*weight += size;
	return 0;
}

int record_list_print(struct record_list *list, size_t end, struct script_printer *printer,
		      struct batch *batch, struct hind_error *err)
{
	while (list->printed < end) {
		if (batch_overflows(batch))
			return 1;
		const char *copy = list->copies.bytes + list->printed;
		struct perf_record record;

		memcpy(&record, copy, sizeof(record));
		record.bytes = (const uint8_t *)copy + sizeof(record);
		list->printed += size_of_copy(&record);
		TRY(script_print_record(printer, &record, &batch->lines, err));
	}
	return 0;
}
