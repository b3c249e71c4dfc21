/* What `script --header` prints first, in perf's words. */
#ifndef EXPORT_SCRIPT_HEADER_H
#define EXPORT_SCRIPT_HEADER_H

#include "perfdata/file.h"

void script_header(const struct perf_file *file, struct text *text);

#endif
