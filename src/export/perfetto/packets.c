#include "export/perfetto/packets.h"

#include "base/varint.h"
#include "export/protobuf.h"

enum { TRACE_PACKET = 1 };
enum {
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,
};
enum { ONLY_SEQUENCE = 1, INCREMENTAL_STATE_CLEARED = 1 };
enum { INTERNED_EVENT_NAME = 2, NAME_ID = 1, NAME_TEXT = 2 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4, TRACK_PARENT = 5 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6, PROCESS_LABEL = 8 };
enum { THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum { EVENT_TYPE = 9, EVENT_NAME_ID = 10, EVENT_TRACK = 11, SLICE_BEGIN = 1, SLICE_END = 2 };
enum { EVENT_NAME = 23, EVENT_FLOW = 47, EVENT_ENDING_FLOW = 48, INSTANT = 3, FIXED_64 = 1 };

/* Plus its pid, the number of a process's track. */
#define PROCESS_TRACKS ((uint64_t)1 << 48)

static size_t begin_packet(struct text *out)
{
	size_t packet = protobuf_begin(out, TRACE_PACKET);
	protobuf_number(out, PACKET_SEQUENCE, ONLY_SEQUENCE);
	return packet;
}

void perfetto_add_start(struct text *out)
{
	size_t packet = begin_packet(out);
	protobuf_number(out, PACKET_SEQUENCE_FLAGS, INCREMENTAL_STATE_CLEARED);
	protobuf_end(out, packet);
}

void perfetto_add_name(struct text *out, uint64_t name_id, const char *name)
{
	size_t packet = begin_packet(out);
	size_t data = protobuf_begin(out, PACKET_INTERNED_DATA);
	size_t entry = protobuf_begin(out, INTERNED_EVENT_NAME);

	protobuf_number(out, NAME_ID, name_id);
	protobuf_name(out, NAME_TEXT, name);
	protobuf_end(out, entry);
	protobuf_end(out, data);
	protobuf_end(out, packet);
}

struct open_track {
	size_t packet, descriptor;
};

static struct open_track begin_track(struct text *out, uint64_t track)
{
	struct open_track open = { .packet = begin_packet(out) };

	open.descriptor = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);
	protobuf_number(out, TRACK_UUID, track);
	return open;
}

static void end_track(struct text *out, struct open_track open)
{
	protobuf_end(out, open.descriptor);
	protobuf_end(out, open.packet);
}

static void add_process(struct text *out, int32_t pid, const char *name, const char *label)
{
	struct open_track open = begin_track(out, PROCESS_TRACKS + pid);
	size_t process = protobuf_begin(out, TRACK_PROCESS);

	protobuf_number(out, PROCESS_PID, pid);
	protobuf_name(out, PROCESS_NAME, name);
	if (label)
		protobuf_name(out, PROCESS_LABEL, label);
	protobuf_end(out, process);
	end_track(out, open);
}

/* For what Perfetto would not take for a thread, or would take for one and the same. */
static void add_plain_track(struct text *out, uint64_t track, const char *comm, int32_t cpu)
{
	AUTO_TEXT struct text name = { 0 };
	struct open_track open = begin_track(out, track);

	text_string(&name, comm);
	if (cpu >= 0)
		text_printf(&name, " on CPU %d", cpu);
	protobuf_name(out, TRACK_NAME, text_terminated(&name));
	end_track(out, open);
	out->failed |= name.failed;
}

void perfetto_add_thread(struct text *out, uint64_t track, const struct system *system,
			 const struct thread *thread, int32_t cpu, const char *process_label)
{
	uint64_t until;
	const char *comm = system_comm(system, thread, END_OF_TIME, &until);
	int32_t pid = thread->pid > 0 ? thread->pid : thread->tid;

	if (thread->tid <= 0) {
		add_plain_track(out, track, comm, cpu);
		return;
	}
	if (pid == thread->tid)
		add_process(out, pid, comm, process_label);

	struct open_track open = begin_track(out, track);
	size_t descriptor = protobuf_begin(out, TRACK_THREAD);
	protobuf_number(out, THREAD_PID, pid);
	protobuf_number(out, THREAD_TID, thread->tid);
	protobuf_name(out, THREAD_NAME, comm);
	protobuf_end(out, descriptor);
	end_track(out, open);
}

void perfetto_add_child_track(struct text *out, uint64_t track, uint64_t parent, const char *name)
{
	struct open_track open = begin_track(out, track);

	protobuf_number(out, TRACK_PARENT, parent);
	protobuf_name(out, TRACK_NAME, name);
	end_track(out, open);
}

/* A @flow_field of 0 is none. */
static void add_event(struct text *out, uint64_t track, uint64_t time, unsigned type,
		      const char *name, unsigned flow_field, uint64_t flow)
{
	size_t packet = begin_packet(out);
	protobuf_number(out, PACKET_TIMESTAMP, time);

	size_t event = protobuf_begin(out, PACKET_TRACK_EVENT);
	protobuf_number(out, EVENT_TYPE, type);
	protobuf_number(out, EVENT_TRACK, track);
	protobuf_name(out, EVENT_NAME, name);
	if (flow_field) {
		text_varint(out, PROTOBUF_NUMBER_TAG(flow_field) | FIXED_64);
		text_bytes(out, &flow, sizeof(flow));
	}
	protobuf_end(out, event);
	protobuf_end(out, packet);
}

void perfetto_add_named_start(struct text *out, uint64_t track, uint64_t time, const char *name)
{
	add_event(out, track, time, SLICE_BEGIN, name, 0, 0);
}

void perfetto_add_arrow_end(struct text *out, uint64_t track, uint64_t time, const char *name,
			    uint64_t arrow, bool is_head)
{
	add_event(out, track, time, INSTANT, name, is_head ? EVENT_ENDING_FLOW : EVENT_FLOW, arrow);
}

/* There are millions of edges, so they are written in one piece. Every tag and size is one byte. */

static size_t event_size(uint64_t track, uint64_t name_id)
{
	return 3 + varint_size(track) + (name_id ? 1 + varint_size(name_id) : 0);
}

size_t perfetto_edge_size(uint64_t track, uint64_t time, uint64_t name_id)
{
	return 7 + varint_size(time) + event_size(track, name_id);
}

static char *put_number(char *at, unsigned field, uint64_t value)
{
	*at = (char)PROTOBUF_NUMBER_TAG(field);
	return put_varint(at + 1, value);
}

static char *put_start(char *at, unsigned field, size_t size)
{
	at[0] = (char)PROTOBUF_SIZED_TAG(field);
	at[1] = (char)size;
	return at + 2;
}

void perfetto_add_edge(struct text *out, uint64_t track, uint64_t time, uint64_t name_id)
{
	size_t size = perfetto_edge_size(track, time, name_id);
	char *at = text_reserve(out, size);
	if (!at)
		return;

	out->size += size;
	at = put_start(at, TRACE_PACKET, size - 2);
	at = put_number(at, PACKET_SEQUENCE, ONLY_SEQUENCE);
	at = put_number(at, PACKET_TIMESTAMP, time);
	at = put_start(at, PACKET_TRACK_EVENT, event_size(track, name_id));
	at = put_number(at, EVENT_TYPE, name_id ? SLICE_BEGIN : SLICE_END);
	at = put_number(at, EVENT_TRACK, track);
	if (name_id)
		put_number(at, EVENT_NAME_ID, name_id);
}
