/* Turns rows into a struct hind_batch. */
#ifndef API_BATCH_H
#define API_BATCH_H

#include "base/error.h"
#include "base/row.h"

/* What all the batches of a table have in common. */
struct batch_layout {
	const struct column *columns; /* of the whole table; their names last for ever */
	const size_t *chosen;	      /* their indexes, in the batch's order */
	size_t chosen_count;
	const char *host, *recording;
};

/* @layout must last until batch_finish(). NULL when out of memory. */
struct hind_batch *batch_create(const struct batch_layout *layout);
/* @values is for the table's first @count columns, and the others are absent. */
int batch_add_row(struct hind_batch *batch, const struct datum *values, size_t count,
		  struct hind_error *err);
/* Fills in the columns. No row can be added after it. */
void batch_finish(struct hind_batch *batch);

#endif
