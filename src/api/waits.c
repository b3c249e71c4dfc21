#include "profile/waits.h"
#include "api/reader.h"

struct wait_cursor {
	const struct request *request;
	struct wait_finder *finder;
};

static int open_waits(void *reader, const struct request *request, struct hind_error *err)
{
	struct wait_cursor *cursor = reader;
	struct wait_options options = { .progress = handle_progress(request->handle) };

	cursor->request = request;
	return wait_finder_open(request->recording, &options, err, &cursor->finder);
}

static void close_waits(void *reader)
{
	wait_finder_close(((struct wait_cursor *)reader)->finder);
}

static ptrdiff_t read_wait(void *reader, void *items, size_t count, struct hind_error *err)
{
	(void)count;
	const struct wait_cursor *cursor = reader;
	const struct request *request = cursor->request;
	struct wait wait;
	int status;

	do
		status = wait_finder_next(cursor->finder, err, &wait);
	while (status > 0 && !(wait_passes(request->recording, &request->filter, &wait) &&
			       wait_passes(request->recording, request->handle->filter, &wait)));
	if (status <= 0)
		return status;

	const struct thread *waker = wait.waker.thread;
	*(struct hind_wait *)items = (struct hind_wait){ .time = wait.start,
							 .end_time = wait.end,
							 .wake_time = wait.waker.time,
							 .address = wait.address,
							 .system_call = wait.system_call,
							 .pid = wait.thread->pid,
							 .tid = wait.thread->tid,
							 .cpu = wait.cpu,
							 .reason = wait.reason,
							 .waker_pid = waker ? waker->pid : -1,
							 .waker_tid = waker ? waker->tid : -1,
							 .evidence = wait.waker.evidence,
							 .flags = wait.flags };
	return 1;
}

const struct reader_kind wait_reader = {
	.type = "hind_wait",
	.item_size = sizeof(struct hind_wait),
	.reader_size = sizeof(struct wait_cursor),
	.open = open_waits,
	.read = read_wait,
	.close = close_waits,
};
