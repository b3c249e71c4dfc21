/* The files that are written along with a recording: the code that a software recorder saves, and
 * the lists in which a JIT compiler names it. They are told by their names. */
#ifndef IMAGE_COMPANIONS_H
#define IMAGE_COMPANIONS_H

#include "image/image.h"

/* FILE.XXXXXXXX.code: see docs/jit.md. */
bool names_code_file(const char *path);
/* jit-PID.dump */
bool names_jitdump(const char *path);

/* Whether @image is a code file, and has been found. */
bool image_is_code_file(struct image *image);

/* Whether /tmp/perf-PID.map, which is @path, or a copy of it is at hand. */
bool perf_map_exists(const struct image_set *set, const char *path);

struct perf_map_line {
	uint64_t start, size;
	const char *name;
};

/* The lines of the perf map that names the anonymous @image, in the order of the file. */
const struct perf_map_line *image_perf_map_lines(struct image *image, size_t *count);

#endif
