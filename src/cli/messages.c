#include "cli/messages.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "cli/progress.h"

/* Its status is 0 if there is none. */
static struct hind_error input_damage;

static void print_line(const char *prefix, const char *format, va_list arguments)
{
	char message[8192];
	vsnprintf(message, sizeof(message), format, arguments);

	AUTO_TEXT struct text escaped = { 0 };
	text_name(&escaped, message, 0);
	const char *line = text_terminated(&escaped);

	progress_erase();
	fprintf(stderr, "hindtrace: %s%s\n", prefix, escaped.failed ? "out of memory" : line);
}

void print_message(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_line("", format, arguments);
	va_end(arguments);
}

void print_warning(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_line("warning: ", format, arguments);
	va_end(arguments);
}

static void print_each(void (*print)(const char *format, ...), const char *subject,
		       struct text *lines)
{
	for (const char *line = text_terminated(lines), *end; *line; line = end + (*end != '\0')) {
		end = strchrnul(line, '\n');
		print("%s%s%.*s", subject, *subject ? ": " : "", (int)(end - line), line);
	}
}

void print_messages(struct text *lines)
{
	print_each(print_message, "", lines);
}

void print_warnings(const char *subject, struct text *lines)
{
	print_each(print_warning, subject, lines);
}

void remember_damage(const struct hind_error *damage)
{
	input_damage = damage ? *damage : (struct hind_error){ 0 };
}

enum exit_status print_error(const struct hind_error *err)
{
	if (err->status == HIND_ERR_SYSTEM && err->system_errno == EPIPE)
		return STATUS_DONE;
	if (input_damage.status)
		print_damage(&input_damage);
	print_message("%s", err->message);
	return err->status == HIND_ERR_ARGUMENT ? STATUS_USAGE : STATUS_FAILED;
}

enum exit_status print_damage(const struct hind_error *damage)
{
	if (!damage)
		return STATUS_DONE;
	print_message("%s", damage->message);
	return STATUS_DAMAGED;
}

struct output standard_output(void)
{
	return output_to_descriptor(STDOUT_FILENO, "standard output");
}

int print_text(struct text *text, struct hind_error *err)
{
	struct output output = standard_output();
	progress_end();
	return output_flush(&output, text, err);
}
