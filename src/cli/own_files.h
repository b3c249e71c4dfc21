/* The files that come with the command. */
#ifndef CLI_OWN_FILES_H
#define CLI_OWN_FILES_H

#include "base/error.h"
#include "image/path.h"

/* A plugin for QEMU, or the guest's init. */
int find_emulation_file(const char *name, struct hind_error *err, struct path *out);
/* A file of the Python package. */
int find_python_file(const char *name, struct hind_error *err, struct path *out);

#endif
