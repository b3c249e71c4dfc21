#include "record/live/uprobes.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "perfdata/sample.h"

enum {
	LONGEST_RECORD = 128,
	/* A task that starts while probes are being opened is heard of within so many rounds. */
	ROUNDS_TO_HEAR = 2,
	TIDYING_INTERVAL_NS = 250 * 1000 * 1000,
};

/* Whether the trace follows new threads and children. */
static bool inherits(const struct uprobes *uprobes)
{
	return plan_aux_event(uprobes->plan)->attr.inherit;
}

/* To switch between two tasks with the same inherited events, the kernel swaps their events. The
 * one that exits first may then take the other's with it, and the probes vanish from a live
 * process. Events that sample their own count are never swapped, but can be inherited only since
 * Linux 6.12. */
static bool may_be_swapped(const struct uprobes *uprobes)
{
	return !(uprobes->layout.attr.sample_type & SAMPLE_READ);
}

/* It belongs to an event of our own, which outlives every thread of the target. */
static int open_ring(struct uprobes *uprobes, int32_t cpu, struct hind_error *err)
{
	struct perf_attr attr = uprobes->layout.attr;
	attr.type = EVENT_SOFTWARE;
	attr.config = SOFTWARE_EVENT_DUMMY;
	if (!vec_reserve(&uprobes->rings, 1))
		return fail_memory(err);
	int fd = open_with_room(uprobes->kernel, &attr, 0, cpu, -1);
	if (fd < 0)
		return fail_errno(err, "--slower-than: cannot open a buffer for uprobes");
	uint64_t page_size = uprobes->plan->host->page_size, size = uprobes->plan->data_ring_size;
	void *page = uprobes->kernel->map(fd, 0, page_size + size, true);
	uprobes->rings.items[uprobes->rings.count++] = (struct uprobe_ring){
		.ring = { .page = page,
			  .records = page ? (const uint8_t *)page + page_size : NULL,
			  .records_size = size },
		.fd = fd,
		.cpu = cpu
	};
	return page ? 0
		    : fail_errno(err,
				 "--slower-than: cannot map a buffer for uprobes; try a smaller "
				 "one with -m");
}

int uprobes_open(const struct kernel *kernel, const struct plan *plan, int32_t program,
		 struct hind_error *err, struct uprobes *out)
{
	*out = (struct uprobes){ .kernel = kernel, .plan = plan };
	out->layout.attr = (struct perf_attr){
		.type = EVENT_TRACEPOINT,
		.sample_period = 1,
		.sample_type = SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | SAMPLE_READ | SAMPLE_RAW,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.wakeup_events = 1, /* the trace is being overwritten while we sleep */
		.use_clockid = plan->request->has_clock,
		.clockid = plan->request->clock,
	};
	TRY(uprobe_events_open(plan->host, err, &out->events));
	vec_for_each(cpu, &plan->host->cpus)
		TRY(open_ring(out, *cpu, err));

	id_list tasks = plan->target == TARGET_COMMAND ? (id_list){ .items = &program, .count = 1 }
			: inherits(out)		       ? plan->processes
						       : plan->threads;
	vec_for_each(task, &tasks)
		if (!vec_push(&out->tasks, *task))
			return fail_memory(err);
	return 0;
}

void uprobes_close(struct uprobes *uprobes)
{
	vec_for_each(fd, &uprobes->fds)
		uprobes->kernel->close(*fd);
	vec_for_each(event, &uprobes->process_events)
		uprobes->kernel->close(event->fd);
	vec_for_each(ring, &uprobes->rings) {
		if (ring->ring.page)
			uprobes->kernel->unmap(ring->ring.page, uprobes->plan->host->page_size +
									ring->ring.records_size);
		uprobes->kernel->close(ring->fd);
	}
	uprobe_events_close(&uprobes->events);
	vec_free(&uprobes->rings);
	vec_free(&uprobes->sets);
	vec_free(&uprobes->fds);
	vec_free(&uprobes->process_events);
	vec_free(&uprobes->tasks);
	vec_free(&uprobes->hits);
	text_free(&uprobes->buffer);
	*uprobes = (struct uprobes){ 0 };
}

static int refuse_thread(int32_t tid, struct hind_error *err)
{
	return fail_errno(
		err,
		"--slower-than: cannot set uprobes, which --translate does not need, in thread %d",
		tid);
}

static int open_thread(struct uprobes *uprobes, uint64_t tracepoint, int32_t tid,
		       struct hind_error *err)
{
	const struct kernel *kernel = uprobes->kernel;
	struct perf_attr attr = uprobes->layout.attr;
	attr.config = tracepoint;
	attr.inherit = inherits(uprobes);
	if (!vec_reserve(&uprobes->fds, uprobes->rings.count))
		return fail_memory(err);
	vec_for_each(ring, &uprobes->rings) {
		int fd = open_with_room(kernel, &attr, tid, ring->cpu, -1);
		if (fd < 0 && errno == EINVAL && !uprobes->fds.count) {
			attr.sample_type = uprobes->layout.attr.sample_type &=
				~(uint64_t)SAMPLE_READ;
			fd = open_with_room(kernel, &attr, tid, ring->cpu, -1);
		}
		if (fd < 0 && errno == ESRCH)
			return 0;
		if (fd >= 0)
			uprobes->fds.items[uprobes->fds.count++] = fd;
		if (fd < 0 || kernel->control(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
			return refuse_thread(tid, err);
	}
	return 0;
}

/* An event that is not inherited ends the swapping for its process, and keeps the probes in it. */
static int open_process_event(struct uprobes *uprobes, uint64_t tracepoint, int32_t pid,
			      struct hind_error *err)
{
	struct perf_attr attr = uprobes->layout.attr;
	attr.config = tracepoint;
	if (!vec_reserve(&uprobes->process_events, 1))
		return fail_memory(err);
	int fd = open_with_room(uprobes->kernel, &attr, pid, -1, -1);
	if (fd < 0)
		return errno == ESRCH ? 0 : refuse_thread(pid, err);
	uprobes->process_events.items[uprobes->process_events.count++] =
		(struct process_event){ .pid = pid, .fd = fd };
	return 0;
}

static int enable_from(const struct uprobes *uprobes, size_t first, struct hind_error *err)
{
	for (size_t i = first; i < uprobes->fds.count; i++)
		if (uprobes->kernel->control(uprobes->fds.items[i], PERF_EVENT_IOC_ENABLE, 0))
			return fail_errno(err, "--slower-than: cannot enable uprobes");
	return 0;
}

void uprobes_settle(struct uprobes *uprobes)
{
	uprobes->round += ROUNDS_TO_HEAR;
}

/* It may have started before its creator had the newest probes. If not, it now has them twice. */
int uprobes_see_task(struct uprobes *uprobes, int32_t pid, int32_t tid, struct hind_error *err)
{
	if (!inherits(uprobes))
		return 0;
	if (pid == tid && !vec_push(&uprobes->tasks, pid))
		return fail_memory(err);
	size_t first = uprobes->fds.count;
	vec_for_each(set, &uprobes->sets)
		if (set->tracepoint && uprobes->round - set->round < ROUNDS_TO_HEAR)
			TRY(open_thread(uprobes, set->tracepoint, tid, err));
		else if (set->tracepoint && pid == tid && may_be_swapped(uprobes))
			TRY(open_process_event(uprobes, set->tracepoint, pid, err));
	return enable_from(uprobes, first, err);
}

static bool is_alive(const struct uprobes *uprobes, int32_t task)
{
	return !access(path_of("%s/%d", uprobes->plan->host->proc, task).text, F_OK);
}

/* Soon enough that no stranger has taken the id. */
static void forget_ended_tasks(struct uprobes *uprobes)
{
	if (monotonic_ns() < uprobes->next_tidying)
		return;
	uprobes->next_tidying = monotonic_ns() + TIDYING_INTERVAL_NS;
	size_t kept = 0;
	vec_for_each(task, &uprobes->tasks)
		if (is_alive(uprobes, *task))
			uprobes->tasks.items[kept++] = *task;
	uprobes->tasks.count = kept;

	kept = 0;
	vec_for_each(event, &uprobes->process_events)
		if (is_alive(uprobes, event->pid))
			uprobes->process_events.items[kept++] = *event;
		else
			uprobes->kernel->close(event->fd);
	uprobes->process_events.count = kept;
}

static bool add_hit(struct uprobes *uprobes, struct uprobe_hit hit)
{
	hit.order = uprobes->arrivals++;
	uprobes->latest = max_u64(uprobes->latest, hit.time);
	return vec_push(&uprobes->hits, hit);
}

static bool add_loss(struct uprobes *uprobes, const struct uprobe_ring *ring)
{
	return add_hit(uprobes, (struct uprobe_hit){ .time = ring->last.time });
}

static bool add_sample(struct uprobes *uprobes, struct uprobe_ring *ring,
		       const struct perf_event_header *header)
{
	struct perf_sample sample;
	if (!perf_sample_parse(&uprobes->layout, header, header->size, &sample) ||
	    sample.raw_size < sizeof(struct uprobe_data))
		return add_loss(uprobes, ring);
	struct uprobe_hit hit = { .time = sample.time, .pid = sample.pid, .tid = sample.tid };
	memcpy(&hit.data, sample.raw, sizeof(hit.data));
	/* A thread that has a probe twice writes the same twice running, from two events. */
	if (sample.id != ring->last_id && hit.tid == ring->last.tid &&
	    !memcmp(&hit.data, &ring->last.data, sizeof(hit.data)))
		return true;
	ring->last = hit;
	ring->last_id = sample.id;
	return add_hit(uprobes, hit);
}

/* The kernel tells of a loss only with the ring's next hit, which may be too late. */
static bool read_ring(struct uprobes *uprobes, struct uprobe_ring *ring)
{
	struct text *buffer = &uprobes->buffer;
	ring_take_records(&ring->ring, buffer);
	bool complete = !buffer->failed;
	for (size_t at = 0; complete && at < buffer->size;) {
		const struct perf_event_header *header = (const void *)(buffer->bytes + at);
		if (header->size < sizeof(*header) || header->size > buffer->size - at)
			return add_loss(uprobes, ring);
		if (header->type == RECORD_SAMPLE)
			complete = add_sample(uprobes, ring, header);
		else if (header->type == RECORD_LOST)
			complete = add_loss(uprobes, ring);
		at += header->size;
	}
	bool was_full = buffer->size + LONGEST_RECORD > ring->ring.records_size;
	return complete && (!was_full || add_loss(uprobes, ring));
}

static bool read_rings(struct uprobes *uprobes)
{
	vec_for_each(ring, &uprobes->rings)
		if (!read_ring(uprobes, ring))
			return false;
	return true;
}

int uprobes_add(struct uprobes *uprobes, int file, const probe_point_list *points,
		struct hind_error *err)
{
	uint64_t tracepoint;
	if (!vec_push(&uprobes->sets, (struct uprobe_set){ .complete_since = UINT64_MAX }))
		return fail_memory(err);
	TRY(uprobe_events_define(&uprobes->events, file, points, err, &tracepoint));
	AUTO_ID_LIST id_list all = { 0 };
	for (size_t i = 0; inherits(uprobes) && i < uprobes->tasks.count; i++)
		TRY(id_list_read_folder(
			&all,
			path_of("%s/%d/task", uprobes->plan->host->proc, uprobes->tasks.items[i])
				.text,
			err));
	size_t first = uprobes->fds.count;
	vec_for_each(tid, inherits(uprobes) ? &all : &uprobes->tasks)
		TRY(open_thread(uprobes, tracepoint, *tid, err));
	TRY(enable_from(uprobes, first, err));
	if (!read_rings(uprobes))
		return fail_memory(err);
	*vec_last(&uprobes->sets) = (struct uprobe_set){ .tracepoint = tracepoint,
							 .round = uprobes->round,
							 .complete_since = uprobes->latest };
	return 0;
}

static int compare_hits(const void *a, const void *b)
{
	const struct uprobe_hit *one = a, *other = b;
	return one->time != other->time ? compare_u64(one->time, other->time)
					: compare_u64(one->order, other->order);
}

/* A thread can hit a probe on a CPU whose ring we have just read, and then on one that we read
 * next. So only a second pass is sure to have all that came before the hits of the first. */
int uprobes_read(struct uprobes *uprobes, struct hind_error *err)
{
	uprobes->hits.count -= uprobes->ready;
	if (uprobes->ready)
		memmove(uprobes->hits.items, uprobes->hits.items + uprobes->ready,
			uprobes->hits.count * sizeof(*uprobes->hits.items));
	uprobes->ready = 0;

	bool complete = read_rings(uprobes);
	uint64_t certain = uprobes->latest;
	if (!complete || !read_rings(uprobes))
		return fail_memory(err);
	vec_sort(&uprobes->hits, compare_hits);
	vec_for_each(hit, &uprobes->hits) {
		if (!hit->data.roles)
			hit->data.frame = uprobes->latest;
		uprobes->ready += hit->time <= certain;
	}
	uprobes->round++;
	forget_ended_tasks(uprobes);
	return 0;
}
