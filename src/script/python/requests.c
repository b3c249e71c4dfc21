/* The socket to the script's process. */
#include <errno.h>
#include <sys/socket.h>

#include "script/code.h"
#include "script/header.h"
#include "script/python/state.h"

enum { READ_SIZE = 4096 };

int python_script_create(int socket, const char *path, struct hind_error *err,
			 struct python_script **out)
{
	struct python_script *script = calloc(1, sizeof(*script));
	if (!script) {
		close(socket);
		return fail_memory(err);
	}
	script->socket = socket;
	script->path = path;
	*out = script;
	return 0;
}

void python_script_destroy(struct python_script *script)
{
	if (!script)
		return;
	close(script->socket);
	text_free(&script->requests);
	name_pool_free(&script->function_names);
	table_free(&script->functions);
	pickle_free(&script->calls);
	pickle_free(&script->answer);
	python_free_tracepoints(script);
	free(script);
}

/* After a call on the socket has failed. 0 if that is no fault of ours. */
static int note_failure(struct python_script *script, struct hind_error *err)
{
	script->has_left = errno == EPIPE || errno == ECONNRESET;
	if (script->has_left || errno == EINTR)
		return 0;
	return fail_errno(err, "cannot talk to the Python that runs %s", script->path);
}

int python_send(struct python_script *script, struct pickle *pickle, struct hind_error *err)
{
	const struct text *bytes = &pickle->bytes;

	pickle_end(pickle);
	if (bytes->failed)
		return fail_memory(err);
	for (size_t done = 0; done < bytes->size && !script->has_left;) {
		ssize_t sent =
			send(script->socket, bytes->bytes + done, bytes->size - done, MSG_NOSIGNAL);
		if (sent < 0)
			TRY(note_failure(script, err));
		else
			done += sent;
	}
	return 0;
}

/* Moves the next request to @line, unless the script has left. */
static int read_request(struct python_script *script, struct hind_error *err, struct text *line)
{
	struct text *requests = &script->requests;

	while (!script->has_left) {
		char *end = requests->size ? memchr(requests->bytes, '\n', requests->size) : NULL;
		if (end) {
			line->size = 0;
			text_bytes(line, requests->bytes, end - requests->bytes);
			requests->size -= end + 1 - requests->bytes;
			memmove(requests->bytes, end + 1, requests->size);
			text_terminated(line);
			return line->failed ? fail_memory(err) : 0;
		}
		char *room = text_reserve(requests, READ_SIZE);
		if (!room)
			return fail_memory(err);
		ssize_t size = recv(script->socket, room, READ_SIZE, 0);
		script->has_left = !size;
		if (size < 0)
			TRY(note_failure(script, err));
		else
			requests->size += size;
	}
	return 0;
}

static int note_function(struct python_script *script, char *words, struct hind_error *err)
{
	const char *name = name_pool_intern(&script->function_names, strsep(&words, " "));
	struct table_entry *entry =
		name ? table_insert(&script->functions, (uintptr_t)name, 0) : NULL;

	if (!entry)
		return fail_memory(err);
	entry->number = 1 + (words ? (uint16_t)strtoul(words, NULL, 10) : 0);
	return 0;
}

int python_parameter_count(struct python_script *script, const char *name)
{
	const char *pooled = name_pool_intern(&script->function_names, name);

	script->calls.bytes.failed |= !pooled;
	return (int)table_number(&script->functions, (uintptr_t)pooled, 0) - 1;
}

/* As in perf: 0 if they are taken, 1 if letters had been given before, and -1 if they are wrong. */
static int set_itrace(struct python_script *script, const char *letters)
{
	struct itrace itrace;

	if (!script->itrace)
		return 1;
	if (itrace_parse(letters, NULL, &itrace) < 0)
		return -1;
	*script->itrace = itrace;
	script->itrace = NULL;
	return 0;
}

static struct resolved_addr place_of(const struct python_script *script, const char *words)
{
	const struct system *system = script->recording->system;
	char *rest;
	uint64_t index = strtoull(words, &rest, 10);
	struct resolved_addr location = { .address = strtoull(rest, NULL, 10) };
	const struct mapping *mapping =
		index < system_mapping_count(system) ? system_mapping_at(system, index) : NULL;

	if (mapping_holds(mapping, location.address)) {
		location.mapping = mapping;
		location.offset = mapping_offset(mapping, location.address);
	}
	return location;
}

static void pickle_code(struct python_script *script, struct resolved_addr location)
{
	struct machine_code code = location_instruction(script->format, &location);

	if (code.decoded.length)
		pickle_bytes(&script->answer, code.bytes, code.decoded.length);
	else
		pickle_none(&script->answer);
}

static void pickle_source(struct pickle *answer, struct resolved_addr location)
{
	struct source_frame source;
	bool is_known = location_source(&location, &source);

	pickle_start_tuple(answer);
	if (is_known)
		pickle_escaped(answer, source.file);
	else
		pickle_none(answer);
	pickle_unsigned(answer, is_known ? source.line : 0);
	pickle_end_tuple(answer);
}

static int refuse_request(const struct python_script *script, struct hind_error *err)
{
	return fail(err, HIND_ERR_FORMAT,
		    "the Python that runs %s made an unknown request; install the command and its "
		    "Python module together",
		    script->path);
}

static int answer(struct python_script *script, char *request, struct hind_error *err)
{
	const char *verb = strsep(&request, " ");

	if (!request)
		return refuse_request(script, err);
	if (strcmp(verb, "function") == 0)
		return note_function(script, request, err);

	pickle_start(&script->answer);
	if (strcmp(verb, "itrace") == 0)
		pickle_signed(&script->answer, set_itrace(script, request));
	else if (strcmp(verb, "code") == 0 && script->format)
		pickle_code(script, place_of(script, request));
	else if (strcmp(verb, "source") == 0)
		pickle_source(&script->answer, place_of(script, request));
	else
		return refuse_request(script, err);
	return python_send(script, &script->answer, err);
}

int python_serve(struct python_script *script, struct hind_error *err)
{
	AUTO_TEXT struct text line = { 0 };

	while (!script->awaits_calls) {
		TRY(read_request(script, err, &line));
		if (script->has_left)
			break;
		script->awaits_calls = strcmp(line.bytes, "calls") == 0;
		if (!script->awaits_calls)
			TRY(answer(script, line.bytes, err));
	}
	return 0;
}

int python_script_begin(struct python_script *script, const struct recording *recording,
			const struct script_options *options, struct itrace *itrace,
			struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	TRY(read_request(script, err, &text));
	if (!script->has_left && strcmp(text.bytes, "start") != 0)
		return refuse_request(script, err);

	text.size = 0;
	if (options->header && recording->file)
		script_header(recording->file, &text);
	if (text.failed)
		return fail_memory(err);
	pickle_start(&script->answer);
	pickle_bytes(&script->answer, text.bytes, text.size);
	TRY(python_send(script, &script->answer, err));

	script->recording = recording;
	script->itrace = itrace;
	int status = python_serve(script, err);
	script->itrace = NULL;
	return status;
}
