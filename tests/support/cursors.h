/* Reads recordings through the public interface, and fails the test on any error. */
#ifndef TESTS_SUPPORT_CURSORS_H
#define TESTS_SUPPORT_CURSORS_H

#include "base/text.h"
#include "support/test.h"

/* @options may be NULL. */
struct hind_recording *open_recording(const char *path, const struct hind_options *options);
struct hind_cursor *open_cursor(struct hind_recording *recording, enum hind_kind kind,
				struct hind_cursor_options options);
/* The bytes of all the items that are left, read @batch at a time. */
struct text read_to_end(struct hind_cursor *cursor, size_t item_size, size_t batch);
/* The same for a new cursor. */
struct text read_all(struct hind_recording *recording, enum hind_kind kind, size_t item_size);

/* NOLINTBEGIN(bugprone-macro-parentheses): @type is a type */
#define for_each_item(type, item, items)                     \
	for (const type *item = (const type *)(items).bytes; \
	     item && (const char *)item < (items).bytes + (items).size; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Writes the scratch file perf.data, in which five threads take turns on three CPUs. */
void write_busy_recording(uint64_t seed, bool cyc, unsigned slices);
/* Builds api_subject.c as ./subject, and records it by emulation as subject.data. */
void record_subject(void);

static inline void recording_handle_close(struct hind_recording **recording)
{
	hind_close(*recording);
}

static inline void cursor_handle_close(struct hind_cursor **cursor)
{
	hind_cursor_close(*cursor);
}

#define AUTO_OPENED AUTO(recording_handle_close) struct hind_recording
#define AUTO_CURSOR AUTO(cursor_handle_close) struct hind_cursor

#endif
