#include "record/plan/advice.h"

#include <stdarg.h>
#include <stdio.h>

void advise(adviser *listener, enum advice_kind kind, const char *format, ...)
{
	char message[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	listener(kind, message);
}
