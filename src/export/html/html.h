/* The page, and the JSON that it reads, which page/data.js and docs/view-json.md describe. The
 * export puts that JSON into the page, and `hindtrace view` serves it. */
#ifndef EXPORT_HTML_HTML_H
#define EXPORT_HTML_HTML_H

#include "base/json.h"
#include "base/table.h"
#include "profile/overview/overview.h"

enum { PAGE_JSON_VERSION = 1 };

/* Each list has its most important items first, and a number of bytes after which it stops. These
 * add up to under 9.7 MB, which leaves room for each list's last item, and for the page. */
enum {
	HTML_FUNCTION_BYTES = 2800000,
	HTML_PATH_BYTES = 2600000,
	HTML_TIMELINE_BYTES = 3600000,
	HTML_THREAD_BYTES = 400000,
	HTML_HEALTH_BYTES = 200000,
};

/* html.c */

/* The page has its data between these two: a JSON object, or null if a server has it. */
void page_begin(struct text *text);
void page_end(struct text *text);

/* What a page that has no server shows. All but the first two may be NULL. */
struct page_contents {
	const struct recording *recording;
	const struct profile *profile;
	const struct overview *overview;
	const struct filter *filter;
	bool is_partial; /* its pass is still going on */
};

/* Members of an open object. */
int page_add_contents(const struct page_contents *contents, struct json *json,
		      struct hind_error *err);

/* summary.c */

/* The same without the profile and the timeline. */
int page_add_summary(const struct page_contents *contents, size_t thread_bytes, struct json *json,
		     struct hind_error *err);
void page_add_thread(const struct track_summary *track, const char *comm, struct json *json);
/* From which the page's times count. */
uint64_t page_origin(const struct overview *overview);
/* As a string of digits, since JavaScript keeps only 53 bits of a number. */
void page_add_time(struct json *json, const char *key, uint64_t time);

/* names.c */

/* Appends @name. A very long one is cut, and ends in a hash that tells it from others. */
void page_name(struct text *text, const char *name);
void page_add_name(struct json *json, const char *key, const char *name);

/* profile.c */

/* Members of an open object. The lists get @scale times their usual bytes. @functions are those of
 * profile_list_functions(), or NULL. */
int page_add_profile(const struct profile *profile, const function_totals *functions,
		     unsigned scale, struct json *json, struct hind_error *err);
/* The members that a function has in that list. */
void page_add_function(const struct profile *profile, const struct function_total *total,
		       struct json *json);

/* timeline.c */

/* Members of an open object. Times count from @origin. */
int page_add_boxes(const box_list *boxes, uint64_t origin, struct json *json,
		   struct hind_error *err);
/* The same for as much of @overview as fits in HTML_TIMELINE_BYTES. */
int page_add_overview(const struct overview *overview, struct json *json, struct hind_error *err);

#endif
