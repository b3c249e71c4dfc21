#include "system/print_bytes.h"

#include "base/prefix.h"

#define FUNCTION "hindtrace_print_bytes"
#define KERNEL_CALL "__print_dynamic_array("
#define KERNEL_CALL_END ", 1)"

/* A field's place has 16 bits for its length. */
enum { LENGTH_MASK = 0xffff };

static unsigned long long print_bytes(struct trace_seq *line, unsigned long long *arguments)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const uint8_t *bytes = (const uint8_t *)(uintptr_t)arguments[0];
	size_t count = bytes ? arguments[1] & LENGTH_MASK : 0;

	trace_seq_putc(line, '{');
	for (size_t i = 0; i < count; i++)
		trace_seq_printf(line, "%s0x%x", i ? "," : "", bytes[i]);
	trace_seq_putc(line, '}');
	return 0;
}

bool print_bytes_register(struct tep_handle *parser)
{
	char name[] = FUNCTION;
	return !tep_register_print_function(parser, print_bytes, TEP_FUNC_ARG_VOID, name,
					    TEP_FUNC_ARG_PTR, TEP_FUNC_ARG_INT, TEP_FUNC_ARG_VOID);
}

bool print_bytes_rewrite(const char *format, struct text *out)
{
	static const char word[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

	if (strstr(format, FUNCTION))
		return false;
	for (const char *call; (call = strstr(format, KERNEL_CALL));) {
		const char *field = call + strlen(KERNEL_CALL);
		int length = (int)strspn(field, word);
		if (!has_prefix(field + length, KERNEL_CALL_END)) {
			text_bytes(out, format, field - format);
			format = field;
			continue;
		}
		text_bytes(out, format, call - format);
		text_printf(out,
			    FUNCTION "(__get_dynamic_array(%.*s), __get_dynamic_array_len(%.*s))",
			    length, field, length, field);
		format = field + length + strlen(KERNEL_CALL_END);
	}
	text_string(out, format);
	return true;
}
