#include "record/software/syscalls.h"

#include <fnmatch.h>

#include "base/prefix.h"
#include "base/suggest.h"
#include "record/plan/tracing_data.h"
#include "record/software/sizes.h"

enum { RAW = SYSCALL_LIMIT };

/* A sample's raw data. That of one system call ends after its own arguments. */
struct syscall_payload {
	uint16_t type;
	uint8_t flags, preempt_count;
	int32_t tid;
	int64_t number;
	uint64_t values[SYSCALL_ARGUMENTS];
};

static const char *subsystem_of(size_t number)
{
	return number == RAW ? "raw_syscalls" : "syscalls";
}

/* As in "syscalls:sys_enter_write". */
static const char *name_tracepoint(size_t number, enum syscall_side side, struct text *name)
{
	name->size = 0;
	text_printf(name, "%s:sys_%s", subsystem_of(number),
		    side == SYSCALL_ENTRY ? "enter" : "exit");
	if (number != RAW)
		text_printf(name, "_%s", syscall_names[number].name);
	return text_terminated(name);
}

static uint16_t format_id(size_t number, enum syscall_side side)
{
	return 1 + number * SYSCALL_SIDES + side;
}

static bool names_syscalls(const char *item)
{
	return has_prefix(item, "syscalls:") || has_prefix(item, "raw_syscalls:");
}

bool syscalls_can_emulate(const char *text, const char *trace)
{
	for (;; text++) {
		size_t length = strcspn(text, ",");
		if (!names_syscalls(text) &&
		    (length != strlen(trace) || strncmp(text, trace, length) != 0))
			return false;
		text += length;
		if (!*text)
			return true;
	}
}

static bool add_tracepoint(struct software_events *events, size_t number, enum syscall_side side,
			   const char *name)
{
	struct perf_attr attr = {
		.type = EVENT_TRACEPOINT,
		.config = format_id(number, side),
		.sample_period = 1,
		.sample_type = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_IDENTIFIER |
			       SAMPLE_PERIOD | SAMPLE_RAW,
		.read_format = READ_ID,
		.sample_id_all = 1,
	};
	if (events->tracepoints[number][side])
		return true;
	uint64_t place = events->list.count + 1;
	struct perf_event event = { .attr = attr,
				    .name = arena_string(&events->arena, name),
				    .ids = arena_copy(&events->arena, &place, sizeof(place)),
				    .id_count = 1 };
	events->tracepoints[number][side] = place;
	return event.name && event.ids && vec_push(&events->list, event);
}

static int refuse_pattern(const char *pattern, struct hind_error *err)
{
	const char *call =
		strstr(pattern, "enter_") ? strstr(pattern, "enter_") : strstr(pattern, "exit_");
	call = call ? strchr(call, '_') + 1 : "";
	struct suggestion suggestion = suggestion_for(call, strlen(call));
	for (size_t number = 0; *call && number < SYSCALL_LIMIT; number++)
		if (syscall_names[number].name)
			suggestion_consider(&suggestion, syscall_names[number].name);
	return fail(err, HIND_ERR_ARGUMENT,
		    "there is no tracepoint %s; name one as in syscalls:sys_enter_%s, or take all "
		    "with 'raw_syscalls:*'",
		    pattern, suggestion.best ? suggestion.best : "write");
}

static int add_matches(struct software_events *events, const char *pattern, struct hind_error *err)
{
	AUTO_TEXT struct text name = { 0 };
	bool matched = false;

	for (size_t number = 0; number <= RAW; number++) {
		if (number != RAW && !syscall_names[number].name)
			continue;
		for (int side = 0; side < SYSCALL_SIDES; side++) {
			bool matches = !fnmatch(pattern, name_tracepoint(number, side, &name), 0);
			if (name.failed ||
			    (matches && !add_tracepoint(events, number, side, name.bytes)))
				return fail_memory(err);
			matched |= matches;
		}
	}
	return matched ? 0 : refuse_pattern(pattern, err);
}

int syscalls_add_events(struct software_events *events, const char *text, struct hind_error *err)
{
	AUTO_FREE char *items = strdup(text);
	if (!items)
		return fail_memory(err);
	for (char *rest = items, *item; (item = strsep(&rest, ","));)
		if (names_syscalls(item))
			TRY(add_matches(events, item, err));
	return 0;
}

void software_events_free(struct software_events *events)
{
	vec_free(&events->list);
	arena_free(&events->arena);
}

static void add_field(struct text *format, const char *declaration, size_t offset, size_t size,
		      bool is_signed)
{
	text_printf(format, "\tfield:%s;\toffset:%zu;\tsize:%zu;\tsigned:%d;\n", declaration,
		    offset, size, is_signed);
}

#define ADD_FIELD(format, declaration, member, size, is_signed) \
	add_field(format, declaration, offsetof(struct syscall_payload, member), size, is_signed)

static void add_arguments(struct text *format, const char *names)
{
	AUTO_TEXT struct text declaration = { 0 }, pattern = { 0 }, values = { 0 };

	for (size_t at = offsetof(struct syscall_payload, values); *names; at += sizeof(uint64_t)) {
		int length = (int)strcspn(names, " ");
		declaration.size = 0;
		text_printf(&declaration, "unsigned long %.*s", length, names);
		add_field(format, text_terminated(&declaration), at, sizeof(uint64_t), false);
		text_printf(&pattern, "%s%.*s: 0x%%08lx", pattern.size ? ", " : "", length, names);
		text_printf(&values, ", REC->%.*s", length, names);
		names += length + (names[length] == ' ');
	}
	text_printf(format, "\nprint fmt: \"%s\"%s\n", text_terminated(&pattern),
		    text_terminated(&values));
	format->failed |= declaration.failed || pattern.failed || values.failed;
}

static void write_format(const struct perf_event *event, size_t number, enum syscall_side side,
			 struct text *format)
{
	text_printf(format, "name: %s\nID: %d\nformat:\n", strchr(event->name, ':') + 1,
		    format_id(number, side));
	ADD_FIELD(format, "unsigned short common_type", type, 2, false);
	ADD_FIELD(format, "unsigned char common_flags", flags, 1, false);
	ADD_FIELD(format, "unsigned char common_preempt_count", preempt_count, 1, false);
	ADD_FIELD(format, "int common_pid", tid, 4, true);
	text_char(format, '\n');
	if (number == RAW)
		ADD_FIELD(format, "long id", number, 8, true);
	else
		ADD_FIELD(format, "int __syscall_nr", number, 4, true);

	if (side == SYSCALL_EXIT) {
		ADD_FIELD(format, "long ret", values, 8, true);
		text_printf(format, "\nprint fmt: %s, REC->ret\n",
			    number == RAW ? "\"NR %ld = %ld\", REC->id" : "\"0x%lx\"");
	} else if (number == RAW) {
		ADD_FIELD(format, "unsigned long args[6]", values, 48, false);
		text_string(format,
			    "\nprint fmt: \"NR %ld (%lx, %lx, %lx, %lx, %lx, %lx)\", REC->id");
		for (int at = 0; at < SYSCALL_ARGUMENTS; at++)
			text_printf(format, ", REC->args[%d]", at);
		text_char(format, '\n');
	} else {
		add_arguments(format, syscall_names[number].arguments);
	}
}

int syscalls_describe(const struct software_events *events, struct perf_writer *writer,
		      struct hind_error *err)
{
	AUTO(tracing_data_free) struct tracing_data data = { .page_size = GUEST_PAGE_SIZE };
	AUTO_TEXT struct text format = { 0 };

	/* No sample uses ftrace's pages, but perf insists on their layout. */
	add_field(&data.header_page, "u64 timestamp", 0, 8, false);
	add_field(&data.header_page, "local_t commit", 8, 8, true);
	add_field(&data.header_page, "char data", 16, GUEST_PAGE_SIZE - 16, false);
	vec_for_each(event, &events->list) {
		if (event->attr.type != EVENT_TRACEPOINT)
			continue;
		size_t number = (event->attr.config - 1) / SYSCALL_SIDES;
		format.size = 0;
		write_format(event, number, (event->attr.config - 1) % SYSCALL_SIDES, &format);
		tracing_data_add(&data, subsystem_of(number), &format);
	}
	return tracing_data_write(&data, writer, err);
}

static size_t value_count(size_t number, enum syscall_side side)
{
	if (side == SYSCALL_EXIT || number == RAW)
		return side == SYSCALL_EXIT ? 1 : SYSCALL_ARGUMENTS;
	const char *names = syscall_names[number].arguments;
	size_t count = *names != '\0';
	for (; *names; names++)
		count += *names == ' ';
	return count;
}

bool syscalls_have_tracepoint(const struct software_events *events, int64_t number,
			      enum syscall_side side)
{
	return events->tracepoints[RAW][side] ||
	       ((uint64_t)number < SYSCALL_LIMIT && events->tracepoints[number][side]);
}

unsigned syscalls_write(const struct software_events *events, struct perf_writer *writer,
			const struct perf_sample_id *who, const struct guest_syscall *call,
			enum syscall_side side)
{
	struct syscall_payload payload = { .tid = who->tid, .number = call->number };
	memcpy(payload.values, call->arguments, sizeof(payload.values));
	if (side == SYSCALL_EXIT)
		payload.values[0] = call->result;

	unsigned written = 0;
	const size_t numbers[] = { RAW, call->number };
	for (size_t at = 0; at < ((uint64_t)call->number < SYSCALL_LIMIT ? 2 : 1); at++) {
		uint16_t place = events->tracepoints[numbers[at]][side];
		if (!place)
			continue;
		payload.type = format_id(numbers[at], side);
		struct perf_sample sample = {
			.event = &events->list.items[place - 1],
			.misc = MISC_USER,
			.pid = who->pid,
			.tid = who->tid,
			.ip = call->ip,
			.time = who->time,
			.id = place,
			.period = 1,
			.raw = (const uint8_t *)&payload,
			.raw_size = offsetof(struct syscall_payload, values) +
				    value_count(numbers[at], side) * sizeof(uint64_t),
		};
		perf_write_sample(writer, &sample);
		written++;
	}
	return written;
}
