/* Reads the small files and the folders of /proc and /sys. */
#ifndef RECORD_SETTINGS_H
#define RECORD_SETTINGS_H

#include <dirent.h>

#include "base/error.h"
#include "image/files.h"

/* One line of a small file. It is "" if there is none. */
struct setting {
	char text[512];
};

struct setting setting_read(struct path path);
/* What follows the colon in the first line that starts with @key, as in /proc/cpuinfo. */
struct setting setting_find(struct path path, const char *key);
/* @base is as for strtoull(). */
uint64_t setting_number(struct setting setting, int base, uint64_t otherwise);

/* The names in a folder, in order, but for hidden ones. A missing folder has none. */
struct listing {
	struct dirent **entries;
	int count;
};

int listing_read(const char *folder, struct hind_error *err, struct listing *out);
void listing_free(struct listing *listing);
#define AUTO_LISTING AUTO(listing_free)

#endif
