/* The differential flame graph of `diff -o`: one page that needs nothing else. */
#ifndef EXPORT_HTML_DIFF_PAGE_H
#define EXPORT_HTML_DIFF_PAGE_H

#include "report/diff/report.h"

/* The profiles of @comparison have both their paths and their functions' totals. */
int diff_page_write(const struct comparison *comparison, const struct diff_layout *layout,
		    struct output *output, struct hind_error *err);

#endif
