/* Filling in a struct hind_error. Each helper yields the status, so: return fail(...). */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/core.h"
#include "hindtrace.h"

/* @err may be NULL in all of these. */
void error_set(struct hind_error *err, enum hind_status status, uint64_t offset, const char *format,
	       ...) PRINTF_LIKE(4);
/* Appends ": " and the text of errno. */
void error_set_errno(struct hind_error *err, const char *format, ...) PRINTF_LIKE(2);

/* Macros, so that the compiler and the analyser see that the result is not 0. */
#define fail(err, status, ...) (error_set(err, status, HIND_NO_OFFSET, __VA_ARGS__), (int)(status))
#define fail_at(err, status, offset, ...) \
	(error_set(err, status, offset, __VA_ARGS__), (int)(status))
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), (int)HIND_ERR_SYSTEM)
#define fail_memory(err) fail(err, HIND_ERR_MEMORY, "out of memory")

/* Passes a failure up to the caller. */
#define TRY(call)                           \
	do {                                \
		int try_status_ = (call);   \
		if (try_status_ < 0)        \
			return try_status_; \
	} while (0)

#endif
