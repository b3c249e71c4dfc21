/* An event's settings, as perf lists them in a header and for evlist. */
#ifndef SCRIPT_ATTR_TEXT_H
#define SCRIPT_ATTR_TEXT_H

#include "perfdata/file.h"

/* Appends ", ", a name, @equals and a value for each setting of @event that is in use. */
void attr_text(const struct perf_file *file, const struct perf_event *event, const char *equals,
	       struct text *text);

/* For lists in which each name is followed by a space. */

static inline int listed_name_length(const char *name)
{
	return (int)strcspn(name, " ");
}

static inline const char *next_listed_name(const char *name)
{
	return name + listed_name_length(name) + 1;
}

#endif
