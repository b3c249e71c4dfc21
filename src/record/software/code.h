/* Where a decoder will find the code that a process runs: in the files that it maps, or in copies
 * of pages of generated code. */
#ifndef RECORD_SOFTWARE_CODE_H
#define RECORD_SOFTWARE_CODE_H

#include "base/table.h"
#include "image/image.h"
#include "record/software/mappings.h"
#include "record/software/trace.h"

/* What all processes share. */
struct recorded_code {
	struct trace_file *trace;
	struct image_set *images;
	mapping_list markers; /* where any process has had one */
};

/* What one process has been said to map. All zero is an empty one. */
struct code_space {
	mapping_list files;
	mapping_list used;  /* every address that has had code */
	struct table pages; /* struct generated_page, by address */
};

struct mapped_file {
	uint64_t start, size, offset;
	const char *path; /* as the program knows it, without " (deleted)"; or "[vdso]" */
	/* Opens the very file right now, as /proc/PID/fd/3 does. NULL if `path` does. */
	const char *source;
};

/* What the recording needs to be told: see code_record_change(). It is valid until the next call
 * about its space, and borrows the file's path. */
struct code_change {
	bool is_needed;	    /* false if the recording already says all this */
	bool replaces_code; /* other code has been at these addresses */
	struct perf_mmap map;
	struct page_copy *copy;
	struct image *image; /* of a file, needed or not; it lives as long as the store */
};

/* Needs recorded_code_close() after a failure too. */
int recorded_code_open(struct recorded_code *store, struct trace_file *trace,
		       struct hind_error *err);
void recorded_code_close(struct recorded_code *store);

/* Takes the place of any saved pages in its range. */
int code_add_file(struct recorded_code *store, struct code_space *space,
		  const struct mapped_file *file, struct hind_error *err, struct code_change *out);
/* The SAVED_PAGE_SIZE @bytes of the page at @start. Say which of them run with code_note_run(). */
int code_add_page(struct recorded_code *store, struct code_space *space, uint64_t start,
		  const uint8_t *bytes, struct hind_error *err, struct code_change *out);
void code_note_run(struct code_space *space, uint64_t address, uint64_t size);
/* Instructions that are about to run, all of which start in one page. They join the page's copy,
 * which hides the whole page of any file below. The page gets a new copy if they differ from bytes
 * that ran, or with @starts_page_afresh, which says that no earlier bytes of the page run again
 * unless they are added again. */
int code_add_bytes(struct recorded_code *store, struct code_space *space, uint64_t address,
		   const uint8_t *bytes, size_t size, bool starts_page_afresh,
		   struct hind_error *err, struct code_change *out);

/* Dates a change, if it is needed. One that replaces code goes after the last run of the old code
 * and before the first of the new. Any other can go back to the start of the program. */
void code_record_change(struct recorded_code *store, int32_t pid, const struct code_change *change,
			uint64_t tsc);
/* Records a mapping that holds no code but that readers look for, as that of jit-PID.dump. Where
 * code has been, it must be dated as a change that replaces it. */
void code_record_marker(struct recorded_code *store, int32_t pid, const struct mapped_file *file,
			uint64_t tsc);
/* Says that nothing in these whole pages runs after @tsc unless it is added again, which frees
 * their memory. */
int code_unmap(struct recorded_code *store, struct code_space *space, int32_t pid, uint64_t start,
	       uint64_t size, uint64_t tsc, struct hind_error *err);

/* Whether any of these addresses has had code since the space was empty. */
bool code_space_had_code(const struct code_space *space, uint64_t start, uint64_t size);
/* For a fork. @copy is empty, and needs code_space_free() after a failure too. */
MUST_USE bool code_space_copy(struct code_space *space, struct code_space *copy);
/* Leaves it empty, as for an exec. */
void code_space_free(struct code_space *space);

#endif
