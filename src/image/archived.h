/* Putting a set's files into an archive, and taking them from one. An archive keeps the outcome of
 * each search, failures included, so that no search has to be made again. */
#ifndef IMAGE_ARCHIVED_H
#define IMAGE_ARCHIVED_H

#include "archive/reader.h"
#include "archive/writer.h"
#include "image/image.h"

/* From now on the set's files come from @archive, which outlives it. What that lacks is looked for
 * on this machine only if the set was given a folder to search. */
void image_set_use_archive(struct image_set *set, const struct open_archive *archive);
/* The same for an archive of perf's, which is only one more place to look. */
void image_set_use_packed_cache(struct image_set *set, const struct open_archive *archive);

/* Looks for all the files of all images, and adds them to @plan, which must not outlive the set.
 * Appends a line to @lacking for each image that lacks something. @needs_code is false if only
 * names are needed of the kernel and of code that has no file. */
int image_set_plan_archive(struct image_set *set, bool needs_code, struct progress progress,
			   struct archive_plan *plan, struct text *lacking, struct hind_error *err);

#endif
