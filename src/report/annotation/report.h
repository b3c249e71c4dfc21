/* An annotation for people: its source, its loops, and its instructions among their lines. */
#ifndef REPORT_ANNOTATION_REPORT_H
#define REPORT_ANNOTATION_REPORT_H

#include "profile/annotation.h"

struct annotation_style {
	bool dims; /* with a terminal's escape sequences, for code that never ran */
	bool shows_bytes;
	bool full_paths;
	bool hides_source;
	double min_percent; /* of the function; smaller lines and loops are left out */
};

/* The caller checks `failed`. */
void report_annotation(const struct annotation *annotation, const struct annotation_style *style,
		       struct text *text);

#endif
