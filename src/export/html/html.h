/* What the two parts of the HTML export share. page/data.js describes the JSON that they write.
 * Each list has its most important items first, and a number of bytes after which it stops. */
#ifndef EXPORT_HTML_HTML_H
#define EXPORT_HTML_HTML_H

#include "export/exporter.h"

/* These add up to under 9.5 MB, which leaves room for each list's last item, and for the page. */
enum {
	HTML_FUNCTION_BYTES = 3000000,
	HTML_PATH_BYTES = 2400000,
	HTML_CALL_BYTES = 2600000,
	HTML_LANE_BYTES = 800000,
	HTML_GAP_BYTES = 300000,
	HTML_HEALTH_BYTES = 300000,
};

/* Appends the member "timeline". @listed gives one more than each function's place in the page. */
int html_add_timeline(struct export_job *job, const struct table *listed, struct text *json,
		      struct hind_error *err);

#endif
