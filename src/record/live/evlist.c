#include "record/live/evlist.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "record/plan/refusal.h"

static bool raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur == limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return !setrlimit(RLIMIT_NOFILE, &limit);
}

int open_with_room(const struct kernel *kernel, const struct perf_attr *attr, int32_t tid,
		   int32_t cpu, int leader)
{
	int fd = kernel->open(attr, tid, cpu, leader), error = errno;
	if (fd < 0 && error == EMFILE && raise_descriptor_limit())
		return kernel->open(attr, tid, cpu, leader);
	errno = error;
	return fd;
}

/* Gives up one thing that is not needed, the newest in the kernel first. */
static bool ask_for_less(struct event *event)
{
	struct perf_attr *attr = &event->attr;
	if (event->most_precise && attr->precise_ip)
		attr->precise_ip--;
	else if (attr->text_poke)
		attr->text_poke = 0;
	else if (attr->branch_sample_type & BRANCH_SAMPLE_HW_INDEX)
		attr->branch_sample_type &= ~(uint64_t)BRANCH_SAMPLE_HW_INDEX;
	else if (attr->ksymbol)
		attr->ksymbol = 0;
	else if (attr->exclude_guest && !event->chose_machines)
		attr->exclude_guest = 0;
	else
		return false;
	return true;
}

/* An event that is open elsewhere has to stay as it is. */
static int open_somehow(const struct evlist *evlist, struct event *event,
			struct perf_id_place place, int leader)
{
	for (;;) {
		int fd = open_with_room(evlist->kernel, &event->attr, place.tid, place.cpu, leader);
		int error = errno;
		event->is_open |= fd >= 0;
		bool too_much = (error == EINVAL || error == EOPNOTSUPP) && !event->is_open;
		if (fd >= 0 || !too_much || !ask_for_less(event)) {
			errno = error;
			return fd;
		}
	}
}

static int refuse_mapping(const struct evlist *evlist, struct hind_error *err)
{
	if (errno == EPERM)
		return refuse_locking(evlist->plan, err);
	return fail_errno(err, "cannot map the kernel's buffers; try smaller ones with -m");
}

static int attach_records(struct evlist *evlist, struct outlet *outlet, int fd,
			  struct hind_error *err)
{
	struct ring_pair *ring = &outlet->ring;
	if (ring->page) {
		if (evlist->kernel->control(fd, PERF_EVENT_IOC_SET_OUTPUT, outlet->fd))
			return fail_errno(err, "cannot make two of the events share a buffer");
		return 0;
	}
	uint64_t page_size = evlist->plan->host->page_size;
	ring->records_size = evlist->plan->data_ring_size;
	ring->page = evlist->kernel->map(fd, 0, page_size + ring->records_size, true);
	if (!ring->page)
		return refuse_mapping(evlist, err);
	ring->records = (const uint8_t *)ring->page + page_size;
	outlet->fd = fd;
	return 0;
}

/* The reader tells the kernel in the first page where the AUX ring is to be. */
static int attach_trace(struct evlist *evlist, struct outlet *outlet, int fd,
			struct hind_error *err)
{
	struct ring_pair *ring = &outlet->ring;
	if (!vec_push(&outlet->aux_fds, fd))
		return fail_memory(err);
	if (ring->trace)
		return 0;
	ring->page->aux_offset = evlist->plan->host->page_size + ring->records_size;
	ring->page->aux_size = ring->trace_size = evlist->plan->aux_ring_size;
	ring->trace = evlist->kernel->map(fd, ring->page->aux_offset, ring->trace_size,
					  evlist->plan->aux_mode == AUX_MODE_FULL);
	return ring->trace ? 0 : refuse_mapping(evlist, err);
}

static int attach(struct evlist *evlist, struct descriptor *descriptor, struct hind_error *err)
{
	const struct event *event = descriptor->event;
	struct outlet *outlet = &evlist->outlets.items[descriptor->place.idx];
	int fd = descriptor->fd;
	if (!outlet->ring.page) {
		outlet->cpu = descriptor->place.cpu;
		outlet->tid = descriptor->place.tid;
	}
	if (evlist->kernel->control(fd, PERF_EVENT_IOC_ID, (uintptr_t)&descriptor->place.id))
		return fail_errno(err, "cannot get the id of %s", event->name);
	if (event->filter &&
	    evlist->kernel->control(fd, PERF_EVENT_IOC_SET_FILTER, (uintptr_t)event->filter))
		return fail_errno(err, "--filter: change '%s', which the kernel refuses for %s",
				  event->filter, event->name);
	TRY(attach_records(evlist, outlet, fd, err));
	return event->unit ? attach_trace(evlist, outlet, fd, err) : 0;
}

/* Opens those events that are, or are not, @everywhere. A thread that has ended is passed over. */
static int open_place(struct evlist *evlist, struct perf_id_place place, bool everywhere,
		      struct hind_error *err)
{
	int leader = -1;
	vec_for_each(event, &evlist->plan->events.all) {
		if (!event->is_member)
			leader = -1;
		bool covered = place.cpu < 0 || id_list_find(&event->cpus, place.cpu) >= 0;
		if (event->everywhere != everywhere || !covered || (event->is_member && leader < 0))
			continue;
		if (!vec_reserve(&evlist->descriptors, 1))
			return fail_memory(err);
		int fd = open_somehow(evlist, event, place, leader);
		if (fd < 0 && errno == ESRCH)
			return 0;
		evlist->refused = fd < 0;
		if (fd < 0)
			return refuse_event(evlist->plan, event, errno, err);
		if (!event->is_member)
			leader = fd;
		evlist->descriptors.items[evlist->descriptors.count++] =
			(struct descriptor){ .fd = fd, .event = event, .place = place };
		TRY(attach(evlist, vec_last(&evlist->descriptors), err));
	}
	return 0;
}

static int open_per_cpu(struct evlist *evlist, const id_list *threads, struct hind_error *err)
{
	const id_list *online = &evlist->plan->host->cpus;
	if (!vec_extend_to(&evlist->outlets, online->count))
		return fail_memory(err);
	vec_for_each(cpu, online) {
		struct perf_id_place place = { .idx = cpu - online->items, .cpu = *cpu };
		bool wanted = id_list_find(&evlist->plan->cpus, *cpu) >= 0;
		for (size_t i = 0; wanted && i < threads->count; i++) {
			place.tid = threads->items[i];
			TRY(open_place(evlist, place, false, err));
		}
		place.tid = -1;
		TRY(open_place(evlist, place, true, err));
	}
	return 0;
}

static int open_per_thread(struct evlist *evlist, const id_list *threads, struct hind_error *err)
{
	if (!vec_extend_to(&evlist->outlets, threads->count))
		return fail_memory(err);
	vec_for_each(tid, threads) {
		struct perf_id_place place = { .idx = tid - threads->items,
					       .cpu = -1,
					       .tid = *tid };
		TRY(open_place(evlist, place, false, err));
	}
	return 0;
}

int evlist_open(const struct kernel *kernel, struct plan *plan, const id_list *threads,
		struct hind_error *err, struct evlist *out)
{
	*out = (struct evlist){ .kernel = kernel, .plan = plan };
	TRY(plan->per_cpu ? open_per_cpu(out, threads, err) : open_per_thread(out, threads, err));
	const struct event *first = plan->events.all.items;
	if (first->is_open)
		return 0;
	return fail(err, HIND_ERR_SYSTEM, "cannot record %s: %s", first->name,
		    plan->target == TARGET_CPUS ? "none of those CPUs has it; change -C"
						: "the task has ended");
}

void evlist_close(struct evlist *evlist)
{
	vec_for_each(outlet, &evlist->outlets) {
		struct ring_pair *ring = &outlet->ring;
		if (ring->trace)
			evlist->kernel->unmap((void *)ring->trace, ring->trace_size);
		if (ring->page)
			evlist->kernel->unmap(ring->page,
					      evlist->plan->host->page_size + ring->records_size);
		text_free(&ring->witness);
		vec_free(&outlet->aux_fds);
	}
	vec_for_each(descriptor, &evlist->descriptors)
		evlist->kernel->close(descriptor->fd);
	vec_free(&evlist->outlets);
	vec_free(&evlist->descriptors);
}

int evlist_enable(const struct evlist *evlist, bool sideband, struct hind_error *err)
{
	vec_for_each(descriptor, &evlist->descriptors) {
		const struct event *event = descriptor->event;
		if (event_is_dummy(event) == sideband && event->attr.disabled &&
		    !event->attr.enable_on_exec &&
		    evlist->kernel->control(descriptor->fd, PERF_EVENT_IOC_ENABLE, 0))
			return fail_errno(err, "cannot enable %s", event->name);
	}
	return 0;
}

/* Sideband goes last, so that it covers the end of the trace. */
void evlist_disable(const struct evlist *evlist)
{
	for (int sideband = 0; sideband < 2; sideband++)
		vec_for_each(descriptor, &evlist->descriptors)
			if (!descriptor->event->is_member &&
			    event_is_dummy(descriptor->event) == sideband)
				evlist->kernel->control(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void evlist_set_tracing(const struct evlist *evlist, const struct outlet *outlet, bool enabled)
{
	vec_for_each(fd, &outlet->aux_fds)
		evlist->kernel->control(
			*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}
