#include "system/print_sizes.h"

#include <ctype.h>

enum { TOO_LARGE = LARGEST_PRINT_SIZE + 1 };

struct sample {
	struct tep_event *format;
	const uint8_t *data;
};

static bool is_operator(const struct tep_print_arg *expression, const char *name)
{
	return expression && expression->type == TEP_PRINT_OP && !strcmp(expression->op.op, name);
}

static uint64_t field_value(const struct sample *sample, struct tep_format_field *field)
{
	unsigned long long value;
	return field && tep_read_number_field(field, sample->data, &value) == 0 ? value : TOO_LARGE;
}

static uint64_t upper_bound(const struct sample *sample, const struct tep_print_arg *expression);

static uint64_t bound_of_operation(const struct sample *sample, const struct tep_print_arg *whole)
{
	const struct tep_print_arg *left = whole->op.left, *right = whole->op.right;

	if (is_operator(whole, "?"))
		return upper_bound(sample, right);
	if (is_operator(whole, ":"))
		return max_u64(upper_bound(sample, left), upper_bound(sample, right));
	if (is_operator(whole, "&"))
		return min_u64(upper_bound(sample, left), upper_bound(sample, right));
	if (is_operator(whole, "+") || is_operator(whole, "|"))
		return upper_bound(sample, left) + upper_bound(sample, right);
	if (is_operator(whole, "*"))
		return upper_bound(sample, left) * upper_bound(sample, right);
	if (is_operator(whole, "<<"))
		return upper_bound(sample, left) << min_u64(upper_bound(sample, right), 32);
	if (is_operator(whole, "/") || is_operator(whole, "%") || is_operator(whole, ">>"))
		return upper_bound(sample, left);
	return TOO_LARGE;
}

static uint64_t unclamped_bound(const struct sample *sample, const struct tep_print_arg *expression)
{
	switch (expression->type) {
	case TEP_PRINT_ATOM:
		return strtoull(expression->atom.atom, NULL, 0);
	case TEP_PRINT_FIELD:
		return field_value(sample,
				   tep_find_any_field(sample->format, expression->field.name));
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return field_value(sample, expression->dynarray.field) >> 16;
	case TEP_PRINT_TYPE:
		return upper_bound(sample, expression->typecast.item);
	case TEP_PRINT_OP:
		return bound_of_operation(sample, expression);
	default:
		return TOO_LARGE;
	}
}

/* TOO_LARGE stands for anything from there up, and for what is not known. */
static uint64_t upper_bound(const struct sample *sample, const struct tep_print_arg *expression)
{
	return expression ? min_u64(unclamped_bound(sample, expression), TOO_LARGE) : TOO_LARGE;
}

/* A size is an int, so a difference that goes below zero does no harm. */
static uint64_t size_bound(const struct sample *sample, const struct tep_print_arg *size)
{
	if (is_operator(size, "-"))
		return max_u64(upper_bound(sample, size->op.left),
			       upper_bound(sample, size->op.right));
	return upper_bound(sample, size);
}

static bool arrays_are_safe(const struct sample *sample, const struct tep_print_arg *argument)
{
	if (!argument)
		return true;
	if (is_operator(argument, "?") || is_operator(argument, ":"))
		return arrays_are_safe(sample, argument->op.left) &&
		       arrays_are_safe(sample, argument->op.right);
	if (argument->type == TEP_PRINT_HEX || argument->type == TEP_PRINT_HEX_STR)
		return size_bound(sample, argument->hex.size) < TOO_LARGE;
	if (argument->type != TEP_PRINT_INT_ARRAY)
		return true;
	uint64_t item_size = max_u64(upper_bound(sample, argument->int_array.el_size), 1);
	return size_bound(sample, argument->int_array.count) * item_size < TOO_LARGE;
}

/* A conversion takes an argument for each star, and then one to print. */
static bool widths_are_safe(const struct sample *sample)
{
	const struct tep_print_arg *argument = sample->format->print_fmt.args;

	for (const char *at = sample->format->print_fmt.format; at && (at = strchr(at, '%'));) {
		for (at++; *at && strchr("#+- .*0123456789hlLzZ", *at); at++) {
			if (isdigit((uint8_t)*at) && strtoull(at, NULL, 10) >= TOO_LARGE)
				return false;
			if (*at != '*' || !argument)
				continue;
			if (size_bound(sample, argument) >= TOO_LARGE)
				return false;
			argument = argument->next;
		}
		if (*at == '%')
			at++;
		else if (argument)
			argument = argument->next;
	}
	return true;
}

bool print_sizes_are_safe(struct tep_event *format, const uint8_t *data)
{
	const struct sample sample = { .format = format, .data = data };

	for (const struct tep_print_arg *next = format->print_fmt.args; next; next = next->next)
		if (!arrays_are_safe(&sample, next))
			return false;
	return widths_are_safe(&sample);
}
