/* What the two parts of the HTML export share. page/data.js describes the JSON that they write.
 * Each list has its most important items first, and a number of bytes after which it stops. */
#ifndef EXPORT_HTML_HTML_H
#define EXPORT_HTML_HTML_H

#include "base/json.h"
#include "export/exporter.h"
#include "profile/longest.h"

/* These add up to under 9.5 MB, which leaves room for each list's last item, and for the page. */
enum {
	HTML_FUNCTION_BYTES = 3000000,
	HTML_PATH_BYTES = 2400000,
	HTML_CALL_BYTES = 2600000,
	HTML_TRACK_BYTES = 800000,
	HTML_GAP_BYTES = 300000,
	HTML_HEALTH_BYTES = 300000,
};

/* In the page's list of functions, or -1. @listed holds one more than that. */
static inline int html_function_index(const struct table *listed, const struct function *function)
{
	return (int)table_number(listed, (uintptr_t)function, 0) - 1;
}

struct html_timeline {
	struct longest_calls longest;
	VEC(struct call_gap) gaps;
	uint64_t gap_count;
	uint64_t origin;

	const struct system *system;
	struct table track_ids;
	struct text tracks; /* their names, as the items of an array */
	struct json track_writer;
};

/* Prepares an empty @timeline, and gives the sink that fills it. */
struct call_sink html_timeline_start(struct html_timeline *timeline,
				     const struct recording *recording);
void html_timeline_free(struct html_timeline *timeline);
/* Appends the member "timeline". */
int html_add_timeline(struct html_timeline *timeline, uint64_t call_count,
		      const struct table *listed, struct json *json, struct hind_error *err);

#endif
