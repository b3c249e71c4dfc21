/* The file, beside a recording, that holds copies of pages of generated code. */
#ifndef RECORD_SOFTWARE_CODE_FILE_H
#define RECORD_SOFTWARE_CODE_FILE_H

#include "record/destination.h"
#include "record/software/sizes.h"

/* One version of a page. Bytes that never ran may still change. */
struct page_copy {
	uint32_t references;
	uint64_t file_offset; /* 0 until it is in the file */
	uint8_t bytes[SAVED_PAGE_SIZE];
};

/* With one reference, or NULL. */
struct page_copy *page_copy_create(void);
/* Accepts NULL. */
void page_copy_release(struct page_copy *copy);

/* Set the first two members. The file is created when it is first needed. The first failure is
 * kept in `status` and `error`, and makes later calls do nothing. */
struct code_file {
	const struct destination *recording;
	char *path; /* PATH_MAX bytes, borrowed; "" until there is a file */

	struct output output;
	uint64_t size;
	int status;
	struct hind_error error;
};

/* Appends @copy, unless it is in the file. */
void code_file_add(struct code_file *file, struct page_copy *copy);
/* Changes @size bytes of @copy from @offset on, in the file too if it is there. */
void code_file_update(struct code_file *file, struct page_copy *copy, size_t offset,
		      const uint8_t *bytes, size_t size);
void code_file_close(struct code_file *file);

#endif
