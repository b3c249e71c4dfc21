/* The calls for tracepoints: of SYSTEM__NAME() with each field, or else of trace_unhandled(). */
#include "system/tracepoints.h"

#include <ctype.h>
#include <traceevent/event-parse.h>

#include "base/clock.h"
#include "base/escape.h"
#include "script/python/state.h"

/* The name, the context, the CPU, two for the time, the pid, the command and the call chain. */
enum { COMMON_ARGUMENTS = 8, UNHANDLED_ARGUMENTS = 3 };

struct tracepoint_handler {
	const char *name;
	bool is_wanted, is_unhandled, takes_dict;
	struct tep_format_field *pid, *preempt_count, *flags, *lock_depth; /* each may be NULL */
	/* By field. As in perf, one that has held anything but text is bytes from then on. */
	bool holds_bytes[];
};

/* The calls that tell a script's module Core what __print_flags() and __print_symbolic() say. */
struct format_walk {
	struct python_script *script;
	const char *event, *field; /* the latter is the last that was mentioned */
};

static bool start_definition(const struct format_walk *walk, const char *function)
{
	struct pickle *pickle = &walk->script->calls;
	if (!walk->field || python_parameter_count(walk->script, function) == NOT_DEFINED)
		return false;

	python_start_call(pickle, function);
	pickle_name(pickle, walk->event);
	pickle_escaped(pickle, walk->field);
	return true;
}

static void define_value(const struct format_walk *walk, const char *function, uint64_t value,
			 const char *name)
{
	if (!name || !start_definition(walk, function))
		return;
	pickle_unsigned(&walk->script->calls, value);
	pickle_escaped(&walk->script->calls, name);
	python_end_call(&walk->script->calls);
}

static void define_values(const struct format_walk *walk, const char *function,
			  const struct tep_print_flag_sym *values)
{
	/* A value that is no number is a name that the kernel left unresolved. */
	for (; values; values = values->next)
		if (values->value && isdigit((unsigned char)*values->value))
			define_value(walk, function, strtoull(values->value, NULL, 0), values->str);
}

static void define_names(struct format_walk *walk, const struct tep_print_arg *part)
{
	struct pickle *pickle = &walk->script->calls;

	for (; part; part = part->next) {
		switch (part->type) {
		case TEP_PRINT_FIELD:
			walk->field = part->field.name;
			break;
		case TEP_PRINT_ATOM:
			/* As in `flags ? __print_flags(...) : "none"`. */
			define_value(walk, "define_flag_value", 0, part->atom.atom);
			break;
		case TEP_PRINT_FLAGS:
			define_names(walk, part->flags.field);
			if (start_definition(walk, "define_flag_field")) {
				pickle_escaped(pickle, part->flags.delim ? part->flags.delim : "");
				python_end_call(pickle);
			}
			define_values(walk, "define_flag_value", part->flags.flags);
			break;
		case TEP_PRINT_SYMBOL:
			define_names(walk, part->symbol.field);
			if (start_definition(walk, "define_symbolic_field"))
				python_end_call(pickle);
			define_values(walk, "define_symbolic_value", part->symbol.symbols);
			break;
		case TEP_PRINT_TYPE:
			define_names(walk, part->typecast.item);
			break;
		case TEP_PRINT_OP:
			define_names(walk, part->op.left);
			define_names(walk, part->op.right);
			break;
		default:
			break;
		}
	}
}

/* NULL when out of memory. */
static struct tracepoint_handler *find_handler(struct python_script *script,
					       struct tep_event *format)
{
	size_t field_count = 0;
	for (const struct tep_format_field *next = format->format.fields; next; next = next->next)
		field_count++;

	AUTO_TEXT struct text text = { 0 };
	text_printf(&text, "%s__%s", format->system, format->name);
	const char *name = name_pool_intern(&script->function_names, text_terminated(&text));
	struct tracepoint_handler *handler =
		name && !text.failed ? calloc(1, sizeof(*handler) + field_count) : NULL;
	if (!handler)
		return NULL;

	int own = python_parameter_count(script, name);
	int general = python_parameter_count(script, "trace_unhandled");
	handler->name = name;
	handler->is_wanted = own != NOT_DEFINED || general != NOT_DEFINED;
	handler->is_unhandled = own == NOT_DEFINED;
	handler->takes_dict = handler->is_unhandled
				      ? general == UNHANDLED_ARGUMENTS + 1
				      : (size_t)own == COMMON_ARGUMENTS + field_count + 1;
	handler->pid = tep_find_common_field(format, "common_pid");
	handler->preempt_count = tep_find_common_field(format, "common_preempt_count");
	handler->flags = tep_find_common_field(format, "common_flags");
	handler->lock_depth = tep_find_common_field(format, "common_lock_depth");
	define_names(&(struct format_walk){ .script = script, .event = name },
		     format->print_fmt.args);
	return handler;
}

/* As in perf, only a number of 64 bits can be negative. One that the sample lacks is 0. */
static uint64_t number_of(const struct perf_sample *sample, struct tep_format_field *field)
{
	unsigned long long value;
	bool is_there = field && (size_t)field->offset + field->size <= sample->raw_size &&
			tep_read_number_field(field, sample->raw, &value) == 0;
	return is_there ? value : 0;
}

/* Empty if the sample lacks it. */
static struct span array_of(const struct perf_sample *sample, struct tep_format_field *field)
{
	size_t offset = field->offset, size = field->size;

	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		uint64_t place = number_of(sample, field);
		bool is_relative = field->flags & TEP_FIELD_IS_RELATIVE;
		offset = (place & 0xffff) + (is_relative ? offset + size : 0);
		size = place >> 16;
	} else if (!size && offset < sample->raw_size) {
		size = sample->raw_size - offset;
	}
	bool is_there = offset + size <= sample->raw_size;
	return span_of(sample->raw + (is_there ? offset : 0), is_there ? size : 0, false);
}

/* Whether it ends with a NUL, and up to its first has only white space and printable UTF-8. */
static bool is_text(struct span array)
{
	if (!array.left || array.at[array.left - 1])
		return false;
	for (const char *at = (const char *)array.at; *at;) {
		size_t length = printable_length(at);
		length += strspn(at + length, "\t\n\v\f\r");
		if (!length)
			return false;
		at += length;
	}
	return true;
}

static void pickle_field(const struct python_sample *sample, struct tep_format_field *field,
			 bool *holds_bytes)
{
	const struct perf_sample *own = sample->line.sample;

	if (!(field->flags & TEP_FIELD_IS_ARRAY)) {
		uint64_t value = number_of(own, field);
		if (field->flags & TEP_FIELD_IS_SIGNED)
			pickle_signed(sample->pickle, (int64_t)value);
		else
			pickle_unsigned(sample->pickle, value);
		return;
	}
	struct span array = array_of(own, field);
	*holds_bytes |= !(field->flags & TEP_FIELD_IS_STRING) || !is_text(array);
	if (*holds_bytes)
		pickle_bytearray(sample->pickle, array.at, array.left);
	else
		pickle_string(sample->pickle, (const char *)array.at,
			      strlen((const char *)array.at));
}

/* A handler's arguments, or the keys and values of trace_unhandled()'s dictionary. */
static void pickle_fields(const struct python_sample *sample, struct tracepoint_handler *handler,
			  const struct tep_event *format)
{
	const struct perf_sample *own = sample->line.sample;
	struct pickle *pickle = sample->pickle;
	bool has_keys = handler->is_unhandled;
	const struct {
		const char *key;
		int64_t value;
	} numbers[] = {
		{ .key = "common_cpu", .value = own->cpu },
		{ .key = "common_s", .value = (int64_t)(own->time / NS_PER_SECOND) },
		{ .key = "common_ns", .value = (int64_t)(own->time % NS_PER_SECOND) },
		{ .key = "common_pid", .value = (int32_t)number_of(own, handler->pid) },
	};

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		if (has_keys)
			pickle_name(pickle, numbers[i].key);
		pickle_signed(pickle, numbers[i].value);
	}
	if (has_keys)
		pickle_name(pickle, "common_comm");
	pickle_name(pickle, pickle_keep_word(pickle, sample->item->context.comm));
	if (has_keys)
		pickle_name(pickle, "common_callchain");
	pickle_call_chain(sample);

	bool *holds_bytes = handler->holds_bytes;
	for (struct tep_format_field *field = format->format.fields; field; field = field->next) {
		if (has_keys)
			pickle_name(pickle, field->name);
		pickle_field(sample, field, holds_bytes++);
	}
}

static void add_call(const struct python_sample *sample, struct tracepoint_handler *handler,
		     const struct tep_event *format)
{
	const struct perf_sample *own = sample->line.sample;
	struct pickle *pickle = sample->pickle;

	pickle_start_tuple(pickle);
	pickle_name(pickle, handler->is_unhandled ? "trace_unhandled" : handler->name);
	pickle_start_tuple(pickle);
	python_pickle_place(sample);
	pickle_unsigned(pickle, number_of(own, handler->preempt_count));
	pickle_unsigned(pickle, number_of(own, handler->flags));
	pickle_signed(pickle, (int32_t)number_of(own, handler->lock_depth));
	pickle_end_tuple(pickle);

	pickle_start_tuple(pickle);
	pickle_name(pickle, handler->name);
	pickle_global(pickle, "perf_trace_context", "perf_script_context");
	if (handler->is_unhandled)
		pickle_start_dict(pickle);
	pickle_fields(sample, handler, format);
	if (handler->is_unhandled)
		pickle_end_dict(pickle);
	if (handler->takes_dict)
		pickle_sample_dict(sample);
	python_end_call(pickle);
}

int python_add_tracepoint(struct python_script *script, const struct python_sample *sample,
			  struct hind_error *err)
{
	const struct recording *recording = script->recording;
	const struct perf_event *event = sample->line.sample->event;

	if (!script->tracepoints)
		TRY(tracepoints_load(recording_header(recording), err, &script->tracepoints));
	struct tep_event *format = tracepoints_format(script->tracepoints, sample->line.sample);
	if (!format)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s lacks the fields of %s or their format, which %s needs; record again",
			recording->name, event->name, script->path);

	if (!vec_extend_to(&script->handlers, event->index + 1ULL))
		return fail_memory(err);
	struct tracepoint_handler **handler = &script->handlers.items[event->index];
	if (!*handler && !(*handler = find_handler(script, format)))
		return fail_memory(err);
	if ((*handler)->is_wanted)
		add_call(sample, *handler, format);
	return 0;
}

void python_free_tracepoints(struct python_script *script)
{
	vec_for_each(handler, &script->handlers)
		free(*handler);
	vec_free(&script->handlers);
	tracepoints_destroy(script->tracepoints);
}
