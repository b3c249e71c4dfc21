#include "perfdata/deaths.h"

#include "perfdata/internal.h"
#include "perfdata/writer_state.h"

enum { DEATH_VERSION = 1, FLAG_PAST_TRACE = 1 };

const struct death *perf_file_deaths(const struct perf_file *file, size_t *count)
{
	*count = file ? file->deaths.count : 0;
	return file ? file->deaths.items : NULL;
}

static struct noted_signal take_signal(struct span *in)
{
	struct noted_signal signal = { .tid = (int32_t)span_u32(in) };
	signal.number = (int32_t)span_u32(in);
	signal.code = (int32_t)span_u32(in);
	signal.sender = (int32_t)span_u32(in);
	signal.time = span_u64(in);
	signal.address = span_u64(in);
	return signal;
}

int perf_file_add_death(struct perf_file *file, struct span body, struct hind_error *err)
{
	uint16_t version = span_u16(&body);
	struct death death = { .is_past_trace = span_u16(&body) & FLAG_PAST_TRACE };
	death.pid = (int32_t)span_u32(&body);
	death.exit_status = (int32_t)span_u32(&body);
	death.handled_count = min_u64(span_u32(&body), MOST_HANDLED_SIGNALS);
	death.fatal = take_signal(&body);
	for (size_t i = 0; i < death.handled_count; i++)
		death.handled[i] = take_signal(&body);
	if (version != DEATH_VERSION || body.overrun)
		return 0;
	return vec_push(&file->deaths, death) ? 0 : fail_memory(err);
}

static void put_signal(struct text *body, const struct noted_signal *signal)
{
	put_u32(body, signal->tid);
	put_u32(body, signal->number);
	put_u32(body, signal->code);
	put_u32(body, signal->sender);
	put_u64(body, signal->time);
	put_u64(body, signal->address);
}

void perf_write_death(struct perf_writer *writer, uint64_t event_id, const struct death *death)
{
	struct text *body = writer_begin_record(writer, RECORD_EVENT_UPDATE, 0);
	put_u64(body, EVENT_UPDATE_DEATH);
	put_u64(body, event_id);
	put_u32(body, DEATH_VERSION | (death->is_past_trace ? FLAG_PAST_TRACE : 0) << 16);
	put_u32(body, death->pid);
	put_u32(body, death->exit_status);
	put_u32(body, death->handled_count);
	put_signal(body, &death->fatal);
	for (size_t i = 0; i < death->handled_count; i++)
		put_signal(body, &death->handled[i]);
	writer_end_record(writer);
}
