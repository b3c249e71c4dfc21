/* What `script --header` prints first, in perf's words. */
#ifndef SCRIPT_HEADER_H
#define SCRIPT_HEADER_H

#include "perfdata/file.h"

void script_header(const struct perf_file *file, struct text *text);

#endif
