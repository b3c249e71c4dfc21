/* What report.c, which is for programs, shares with table.c, which is for people. */
#ifndef REPORT_DIFF_COLUMNS_H
#define REPORT_DIFF_COLUMNS_H

#include "report/diff/report.h"

/* Its name and title lack what says which side it is. */
const struct column *diff_column_of(const struct diff_layout *layout, enum measure measure);

int report_changes_as_table(const struct comparison *comparison, const struct changes *changes,
			    const struct diff_layout *layout, enum measure by,
			    const struct report_style *style, struct output *output,
			    struct hind_error *err);

#endif
