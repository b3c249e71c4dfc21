/* Copies of records, which wait in a batch for a worker to print them. */
#ifndef SCRIPT_RECORD_LIST_H
#define SCRIPT_RECORD_LIST_H

#include "script/batch_ring.h"
#include "script/printer.h"

/* All zero is an empty one. */
struct record_list {
	struct text copies; /* each a struct perf_record and its bytes */
	size_t printed;	    /* a place in those */
};

/* Leaves out a record that @printer has no line for. Adds the bytes that it keeps to *@weight. */
int record_list_add(struct record_list *list, const struct script_printer *printer,
		    const struct perf_record *record, uint64_t *weight, struct hind_error *err);

/* The place after the last record. */
static inline size_t record_list_end(const struct record_list *list)
{
	return list->copies.size;
}

/* Prints those before the place @end that are not printed yet. 1 if @batch overflows first. */
int record_list_print(struct record_list *list, size_t end, struct script_printer *printer,
		      struct batch *batch, struct hind_error *err);

static inline void record_list_clear(struct record_list *list)
{
	list->copies.size = list->printed = 0;
}

static inline void record_list_free(struct record_list *list)
{
	text_free(&list->copies);
}

#endif
