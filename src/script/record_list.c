#include "script/record_list.h"

#include "perfdata/record_copies.h"

int record_list_add(struct record_list *list, const struct script_printer *printer,
		    const struct perf_record *record, uint64_t *weight, struct hind_error *err)
{
	if (!script_may_print(printer, record))
		return 0;
	*weight += record_copy_size(record);
	return record_copies_add(&list->copies, record, err);
}

int record_list_print(struct record_list *list, size_t end, struct script_printer *printer,
		      struct batch *batch, struct hind_error *err)
{
	while (list->printed < end) {
		if (batch_overflows(batch))
			return 1;
		const struct perf_record *record =
			record_copies_take(&list->copies, &list->printed);
		TRY(script_print_record(printer, record, &batch->lines, err));
	}
	return 0;
}
