#include "support/story.h"

#include <sys/mman.h>

struct perf_event story_event(void)
{
	static const uint64_t id = 1;
	return (struct perf_event){
		.name = "cycles",
		.attr.sample_type =
			SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU | SAMPLE_PERIOD,
		.attr.sample_id_all = true,
		.ids = &id,
		.id_count = 1,
	};
}

struct perf_event story_tracepoint(void)
{
	struct perf_event event = story_event();
	event.attr.type = EVENT_TRACEPOINT;
	event.attr.config = 300;
	event.attr.sample_type |= SAMPLE_RAW;
	return event;
}

void story_begin(struct story *story, const struct perf_event *event)
{
	story_begin_several(story, event, 1);
}

void story_begin_several(struct story *story, const struct perf_event *events, size_t count)
{
	struct hind_error err;
	*story = (struct story){ .path = scratch("story.data"), .event = *events };
	story->origin.event = &story->event;
	assert_ok(output_create(story->path, &err, &story->output), &err);
	assert_ok(perf_writer_open(&story->output, PERF_FORM_FILE, events, count, &err,
				   &story->writer),
		  &err);
	perf_write_string_feature(story->writer, FEATURE_ARCH, "x86_64");
}

const char *story_end(struct story *story)
{
	struct hind_error err;
	assert_ok(perf_writer_finish(story->writer, &err), &err);
	perf_writer_close(story->writer);
	assert_ok(output_commit(&story->output, &err), &err);
	output_close(&story->output);
	return story->path;
}

void story_at(struct story *story, uint64_t time, int32_t cpu, int32_t pid, int32_t tid)
{
	story->origin.id =
		(struct perf_sample_id){ .pid = pid, .tid = tid, .cpu = cpu, .time = time };
}

static void write_comm(struct story *story, const char *name, bool exec)
{
	const struct perf_sample_id *id = &story->origin.id;
	perf_write_comm(
		story->writer, &story->origin,
		&(struct perf_comm){ .pid = id->pid, .tid = id->tid, .exec = exec, .name = name });
}

void story_comm(struct story *story, const char *name)
{
	write_comm(story, name, false);
}

void story_exec(struct story *story, const char *name)
{
	write_comm(story, name, true);
}

void story_fork(struct story *story, int32_t pid, int32_t tid)
{
	const struct perf_sample_id *id = &story->origin.id;
	perf_write_task(story->writer, &story->origin, RECORD_FORK,
			&(struct perf_task){ .pid = pid,
					     .parent_pid = id->pid,
					     .tid = tid,
					     .parent_tid = id->tid,
					     .time = id->time });
}

void story_mmap(struct story *story, uint64_t start, uint64_t length, const char *path)
{
	const struct perf_sample_id *id = &story->origin.id;
	struct perf_mmap map = { .pid = id->pid,
				 .tid = id->tid,
				 .start = start,
				 .length = length,
				 .prot = PROT_READ | PROT_EXEC,
				 .executable = true,
				 .path = path };
	perf_write_mmap(story->writer, &story->origin, id->pid == -1 ? MISC_KERNEL : MISC_USER,
			&map);
}

void story_sample(struct story *story, struct perf_sample sample)
{
	const struct perf_sample_id *id = &story->origin.id;
	sample.event = sample.event ? sample.event : &story->event;
	sample.misc = sample.ip >> 63 ? MISC_KERNEL : MISC_USER;
	sample.pid = id->pid;
	sample.tid = id->tid;
	sample.cpu = id->cpu;
	sample.time = id->time;
	perf_write_sample(story->writer, &sample);
}

static void append_sized(struct text *data, const char *string)
{
	uint64_t size = strlen(string);
	text_bytes(data, &size, sizeof(size));
	text_string(data, string);
}

void write_tracepoint_format(struct perf_writer *writer, const char *fields)
{
	static const char preamble[] = "\x17\x08\x44tracing0.6\0\0\x08\0\x10\0\0";
	/* No formats of ftrace's own, and one subsystem with one format. */
	static const char counts[] = "\0\0\0\0\1\0\0\0sched\0\1\0\0\0";

	AUTO_TEXT struct text data = { 0 };
	text_bytes(&data, preamble, sizeof(preamble) - 1);
	text_bytes(&data, "header_page", sizeof("header_page"));
	append_sized(&data, "");
	text_bytes(&data, "header_event", sizeof("header_event"));
	append_sized(&data, "");
	text_bytes(&data, counts, sizeof(counts) - 1);
	append_sized(
		&data,
		format("name: sched_switch\nID: 300\nformat:\n"
		       "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n%s",
		       fields));
	text_repeat(&data, 0, 16);
	perf_write_feature(writer, FEATURE_TRACING_DATA, data.bytes, data.size);
}

void write_sched_switch_format(struct perf_writer *writer)
{
	write_tracepoint_format(writer, "\tfield:pid_t next_pid;\toffset:8;\tsize:4;\tsigned:1;\n\n"
					"print fmt: \"next_pid=%d\", REC->next_pid\n");
}
