/* The tables of `diff`: what changed by function, by call path or by line. */
#ifndef REPORT_DIFF_REPORT_H
#define REPORT_DIFF_REPORT_H

#include "profile/diff/comparison.h"
#include "report/style.h"

/* Of all the JSON of `diff`. Later versions only add keys. */
enum { DIFF_SCHEMA_VERSION = 1 };

enum diff_view { DIFF_FUNCTIONS, DIFF_PATHS, DIFF_LINES };

/* Which columns two recordings have. */
struct diff_layout {
	enum diff_view view;
	bool of_samples;
	unsigned measures; /* a bit for each */
};

static inline bool diff_layout_has(const struct diff_layout *layout, enum measure measure)
{
	return layout->measures >> measure & 1;
}

struct diff_layout diff_layout_of(const struct recording *const recordings[SIDES],
				  enum diff_view view, bool of_samples);
/* The measure that --sort names, or the usual one for NULL. */
int diff_layout_find(const struct diff_layout *layout, const char *name, struct hind_error *err,
		     enum measure *out);

/* As in "+0.10%". */
void text_growth(struct text *text, uint64_t before, uint64_t after);

/* @changes are ranked @by that measure. */
int report_changes(const struct comparison *comparison, const struct changes *changes,
		   const struct diff_layout *layout, enum measure by,
		   const struct report_style *style, struct output *output, struct hind_error *err);

#endif
