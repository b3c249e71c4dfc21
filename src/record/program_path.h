/* Finds a program as a shell does. */
#ifndef RECORD_PROGRAM_PATH_H
#define RECORD_PROGRAM_PATH_H

#include "base/error.h"
#include "image/files.h"

/* It is "" if there is none. */
struct path find_program(const char *name);
int require_program(const char *name, struct hind_error *err, struct path *out);

#endif
