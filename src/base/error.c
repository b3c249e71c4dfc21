#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_set(struct hind_error *err, enum hind_status status, uint64_t offset, const char *format,
	       ...)
{
	if (!err)
		return;
	err->status = status;
	err->system_errno = 0;
	err->offset = offset;

	va_list arguments;
	va_start(arguments, format);
	vsnprintf(err->message, sizeof(err->message), format, arguments);
	va_end(arguments);
}

void error_set_errno(struct hind_error *err, const char *format, ...)
{
	int cause = errno;
	if (!err)
		return;

	char subject[sizeof(err->message)], reason[128];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(subject, sizeof(subject), format, arguments);
	va_end(arguments);

	error_set(err, HIND_ERR_SYSTEM, HIND_NO_OFFSET, "%s: %s", subject,
		  strerror_r(cause, reason, sizeof(reason)));
	err->system_errno = cause;
}
