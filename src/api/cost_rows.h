/* The tables "functions" and "paths" of hind_read_table(): the items of those cursors, as rows. */
#ifndef API_COST_ROWS_H
#define API_COST_ROWS_H

#include "api/handle.h"
#include "export/tables/tables.h"

/* These are as in struct table_kind. @kind is HIND_FUNCTIONS or HIND_PATHS. The empty @tally gets
 * what was read beyond the recording's survey. */
size_t cost_rows_list_columns(enum hind_kind kind, struct column *out);
int cost_rows_fill(struct hind_recording *handle, enum hind_kind kind, const struct filter *filter,
		   const struct table_sink *sink, struct hind_error *err, struct tally *tally);

#endif
