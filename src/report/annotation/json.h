/* An annotation for programs. */
#ifndef REPORT_ANNOTATION_JSON_H
#define REPORT_ANNOTATION_JSON_H

#include "profile/annotation.h"

enum { ANNOTATION_JSON_VERSION = 1 };

/* Appends one object, as docs/annotate.md describes it. The caller checks `failed`. */
void annotation_write_json(const struct annotation *annotation, struct text *text);

#endif
