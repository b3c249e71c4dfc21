/* A check of a tracepoint's "print fmt" before libtraceevent sees it. That library evaluates the C
 * in it, and crashes on a field that was not declared, an open bracket, deep nesting or a
 * division by zero. */
#ifndef SYSTEM_PRINT_FORMAT_H
#define SYSTEM_PRINT_FORMAT_H

#include <stdbool.h>

/* @fields is the part of the format before @expressions. */
bool print_format_fields_are_safe(const char *fields);
bool print_format_is_safe(const char *fields, const char *expressions);

#endif
