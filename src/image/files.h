/* Reading files whose paths come from a recording, and so may name anything at all. */
#ifndef IMAGE_FILES_H
#define IMAGE_FILES_H

#include "base/text.h"
#include "image/path.h"

enum { LARGEST_TEXT_FILE = 1 << 30 };

/* These give 0 or an errno value, which is ENODEV for anything but a regular file. */
int open_regular(const char *path, int *fd);
/* Also for the files of /proc and /sys, which do not know their size. Refuses more than 1 GiB. */
int read_regular(const char *path, struct text *contents);

/* Whether that value only says that nothing is at the path. */
bool is_absence(int error);
const char *file_error_text(int error);

/* Cuts the next line out of terminated @contents, from *@position on, which starts at 0. Drops a
 * byte order mark, blank lines, and blanks at both ends. NULL after the last. */
char *next_line(struct text *contents, size_t *position);
/* Reads a number, with or without 0x, and the blanks that must follow it. */
bool take_hex_field(char **line, uint64_t *value);

#endif
