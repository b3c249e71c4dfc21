#include "emulate/machine/guest_events.h"

#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "emulate/machine/guest_files.h"
#include "record/kernel.h"
#include "record/plan/refusal.h"
#include "record/plan/tracing_data.h"
#include "record/ring.h"
#include "record/software/sideband.h"

#define TRACEFS "/sys/kernel/tracing"

enum { RING_SIZE = (1 + RECORD_RING_PAGES) * GUEST_PAGE_SIZE, MOST_OPEN_FOLDERS = 8 };

/* The kernel counts its own from 1. */
static const uint64_t trace_id = (uint64_t)1 << 32;

/* Where a path in the guest's tracefs is in the mirror. */
static struct path mirrored(const struct guest_events *events, const char *path)
{
	return path_of("%s/kernel/tracing/%s", events->mirror.text, path);
}

/* One that the guest lacks is left out. */
static int mirror_file(const struct guest_events *events, struct vm *vm, struct path path,
		       struct hind_error *err)
{
	AUTO_TEXT struct text contents = { 0 };
	if (guest_read_file(vm, path_of(TRACEFS "/%s", path.text).text, &contents))
		return 0;
	struct path copy = mirrored(events, path.text);
	TRY(make_folders(copy, err));
	return save_bytes(contents.bytes, contents.size, copy, err);
}

static int mirror_subsystem(const struct guest_events *events, struct vm *vm, const char *subsystem,
			    const char *pattern, struct hind_error *err)
{
	AUTO_TEXT struct text names = { 0 };
	guest_list_folder(vm, path_of(TRACEFS "/events/%s", subsystem).text, &names);
	for_each_name(name, &names) {
		if (fnmatch(pattern, name, 0))
			continue;
		TRY(mirror_file(events, vm, path_of("events/%s/%s/id", subsystem, name), err));
		TRY(mirror_file(events, vm, path_of("events/%s/%s/format", subsystem, name), err));
	}
	return 0;
}

/* Those that the text of an -e may mean. */
static int mirror_tracepoints(const struct guest_events *events, struct vm *vm, const char *text,
			      struct hind_error *err)
{
	AUTO_TEXT struct text subsystems = { 0 };
	AUTO_FREE char *copy = strdup(text);
	if (!copy)
		return fail_memory(err);
	for (char *rest = copy, *event; (event = strsep(&rest, ",{} "));) {
		const char *wanted = strsep(&event, ":"), *name = strsep(&event, ":/");
		if (name && !subsystems.size)
			guest_list_folder(vm, TRACEFS "/events", &subsystems);
		for_each_name(subsystem, &subsystems)
			if (name && !fnmatch(wanted, subsystem, 0))
				TRY(mirror_subsystem(events, vm, subsystem, name, err));
	}
	return 0;
}

/* The plan reads a machine's files, so it gets copies of the guest's. */
static int make_mirror(struct guest_events *events, struct vm *vm, const char *folder,
		       struct hind_error *err)
{
	static const char *const common[] = { "events/header_page", "events/header_event",
					      "printk_formats" };
	events->mirror = path_of("%s/guest", folder);
	events->host = (struct host){ .proc = events->mirror.text,
				      .sysfs = events->mirror.text,
				      .page_size = GUEST_PAGE_SIZE,
				      .monitors = true,
				      .lockable_bytes = UINT64_MAX };
	TRY(id_list_parse(&events->host.cpus, "0", err));
	TRY(make_folders(mirrored(events, "events/"), err));
	for (size_t i = 0; i < COUNT_OF(common); i++)
		TRY(mirror_file(events, vm, path_of("%s", common[i]), err));
	for (size_t i = 0; i < events->request.event_count; i++)
		if (!events->request.events[i].is_filter)
			TRY(mirror_tracepoints(events, vm, events->request.events[i].text, err));
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	remove(path);
	return 0;
}

static void remove_mirror(struct guest_events *events)
{
	if (events->mirror.text[0])
		nftw(events->mirror.text, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
	events->mirror.text[0] = '\0';
}

static int make_plan(struct guest_events *events, struct vm *vm, adviser *listener,
		     const char *folder, struct hind_error *err)
{
	TRY(make_mirror(events, vm, folder, err));
	int status = plan_make(&events->request, &events->host, listener, err, &events->plan);
	/* A message must not send the user to the mirror. */
	char *mention = status && err ? strstr(err->message, events->mirror.text) : NULL;
	if (mention)
		snprintf(mention, err->message + sizeof(err->message) - mention, "%s",
			 path_of("the guest's /sys%s", mention + strlen(events->mirror.text)).text);
	return status;
}

static int open_event(struct vm *vm, struct perf_attr attr, int leader)
{
	attr.size = kernel_attr_size(&attr);
	return (int)vm_call(vm, SYS_perf_event_open, vm_put(vm, &attr, sizeof(attr)), -1, 0, leader,
			    PERF_FLAG_FD_CLOEXEC);
}

static int learn_id(struct guest_events *events, struct vm *vm, int fd, struct perf_event *event,
		    struct hind_error *err)
{
	uint64_t room = vm_put(vm, NULL, sizeof(uint64_t));
	int64_t result = vm_call(vm, SYS_ioctl, fd, PERF_EVENT_IOC_ID, room);
	if (result < 0)
		return vm_fail(result, "get the id of an event", err);
	event->ids = arena_copy(&events->ids, vm_bytes(vm, room), sizeof(uint64_t));
	event->id_count = 1;
	return event->ids ? 0 : fail_memory(err);
}

/* Gives its descriptor. Changes of code that an older kernel does not report are still found. */
static int open_sideband(struct vm *vm, struct perf_attr *attr, struct hind_error *err)
{
	int fd = open_event(vm, *attr, -1);
	if (fd == -EINVAL) {
		attr->text_poke = attr->ksymbol = 0;
		fd = open_event(vm, *attr, -1);
	}
	if (fd == -ENOSYS)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "the kernel lacks CONFIG_PERF_EVENTS; build it with that");
	return fd < 0 ? vm_fail(fd, "record context switches", err) : fd;
}

static int map_ring(struct vm *vm, int fd, struct software_processor *processor,
		    struct hind_error *err)
{
	AUTO_TEXT struct text page = { 0 };
	int64_t address =
		vm_call(vm, SYS_mmap, 0, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	int64_t result = address < 0
				 ? address
				 : guest_read_memory(vm, address,
						     sizeof(struct perf_event_mmap_page), &page);
	if (result < 0)
		return vm_fail(result, "map the buffer for records", err);
	vm_order(vm, ORDER_SHOW_RING, 0, (uint64_t[6]){ address, RING_SIZE });

	struct perf_time_conv clock = ring_clock(&(struct ring_pair){ .page = (void *)page.bytes });
	if (!clock.present)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"the kernel does not take its time from the TSC, so its records cannot be "
			"placed in the trace; remove any notsc or tsc= from --append");
	processor->time_mult = clock.mult;
	processor->time_shift = clock.shift;
	processor->time_zero = clock.zero;
	return 0;
}

static int open_planned(struct guest_events *events, struct vm *vm, const struct event *planned,
			int ring_fd, struct trace_file *file, struct hind_error *err)
{
	int fd = open_event(vm, planned->attr,
			    planned->is_member ? *vec_last(&events->leaders) : -1);
	if (fd < 0)
		return refuse_event(&events->plan, planned, -fd, err);
	int64_t result = vm_call(vm, SYS_ioctl, fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd);
	if (result < 0)
		return vm_fail(result, "make the events share a buffer", err);
	if (planned->filter && vm_call(vm, SYS_ioctl, fd, PERF_EVENT_IOC_SET_FILTER,
				       vm_put_string(vm, planned->filter)))
		return fail(err, HIND_ERR_ARGUMENT,
			    "--filter: change '%s', which the kernel refuses for %s",
			    planned->filter, planned->name);
	struct perf_event event = { .attr = planned->attr, .name = planned->name };
	TRY(learn_id(events, vm, fd, &event, err));
	return vec_push(&file->events.list, event) &&
			       (planned->is_member || vec_push(&events->leaders, fd))
		       ? 0
		       : fail_memory(err);
}

static int start_file(struct guest_events *events, struct vm *vm, struct trace_file *file,
		      struct hind_error *err)
{
	AUTO_TEXT struct text release = { 0 };
	guest_read_file(vm, "/proc/sys/kernel/osrelease", &release);
	text_terminated(&release);
	size_t position = 0;
	TRY(trace_file_start(file, next_line(&release, &position), err));
	if (events->request.event_count)
		TRY(write_tracing_data(file->writer, &events->plan.events, err));
	remove_mirror(events);
	return 0;
}

int guest_events_open(struct guest_events *events, struct vm *vm,
		      const struct record_request *request, adviser *listener,
		      struct trace_file *file, struct hind_error *err)
{
	events->request = (struct record_request){ .events = request->events,
						   .event_count = request->event_count,
						   .command = request->command,
						   .all_cpus = true,
						   .period = request->period,
						   .frequency = request->frequency,
						   .call_graph = request->call_graph,
						   .call_graph_limits = request->call_graph_limits,
						   .data_addresses = request->data_addresses };
	if (request->event_count)
		TRY(make_plan(events, vm, listener, file->destination.folder.text, err));

	struct perf_event *own = file->events.list.items;
	own[PT_EVENT].ids = &trace_id;
	int ring_fd = open_sideband(vm, &own[TRACKING_EVENT].attr, err);
	TRY(ring_fd);
	TRY(learn_id(events, vm, ring_fd, &own[TRACKING_EVENT], err));
	TRY(map_ring(vm, ring_fd, &file->processor, err));
	vec_for_each(planned, &events->plan.events.all)
		if (!planned->tracks)
			TRY(open_planned(events, vm, planned, ring_fd, file, err));
	return start_file(events, vm, file, err);
}

void guest_events_enable(const struct guest_events *events, struct vm *vm)
{
	vec_for_each(fd, &events->leaders)
		vm_call(vm, SYS_ioctl, *fd, PERF_EVENT_IOC_ENABLE);
}

void guest_events_close(struct guest_events *events)
{
	remove_mirror(events);
	plan_free(&events->plan);
	host_free(&events->host);
	vec_free(&events->leaders);
	arena_free(&events->ids);
}
