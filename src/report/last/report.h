/* The output of `last`. */
#ifndef REPORT_LAST_REPORT_H
#define REPORT_LAST_REPORT_H

#include "profile/last.h"

struct last_report {
	const struct recording *recording;
	const struct last_options *options;
	const struct last_moment *moment;
};

void last_text(const struct last_report *report, struct text *text);
void last_json(const struct last_report *report, struct text *text);

/* A line for each thing that the reader should know is unknown or left out. */
void last_notes(const struct last_report *report, struct text *lines);

/* Inlined functions have frames of their own in the output. */
static inline size_t last_frame_count(const struct last_frame *frame)
{
	return max_u64(frame->place->source_count, 1);
}

static inline const char *last_frame_name(const struct last_frame *frame, size_t index)
{
	return frame->place->source_count ? place_function_name(frame->place, index)
					  : frame->at.function->name;
}

#endif
