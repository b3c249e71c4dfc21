#include "support/simulated_kernel.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/prefix.h"
#include "perfdata/aux.h"
#include "pt/packet.h"
#include "spe/record.h"
#include "support/fake_machine.h"
#include "support/forge.h"

enum { FIRST_FD = 1 << 20, MOST_EVENTS = 64, MOST_LANES = 8, MOST_FILTERS = 2 };
enum { MOST_WRITERS = 64, SPE_PHYSICAL_ADDRESSES = 1 << 1 };
enum { TSC_HEADER = 0x19, TSC_SIZE = 8, MOST_LOST = 300 };

/* Words of PT's AUXTRACE_INFO. */
enum { TSC_TICKS = 12, CRYSTAL_TICKS, NOMINAL_RATIO = 15 };

/* An AUX event that was opened, or one task's copy of it. */
struct writer {
	int fd;
	bool is_copy;
	atomic_bool enabled;
};

/* The rings of one CPU or thread. */
struct lane {
	struct perf_event_mmap_page *page;
	uint8_t *records, *trace;
	uint64_t records_size, trace_size, records_head, trace_head;
	struct text source;
	size_t source_used;
	uint64_t tsc;			     /* the latest in what has been used */
	uint64_t id;			     /* of the AUX event */
	struct writer writers[MOST_WRITERS]; /* those that were opened come first */
	atomic_size_t writer_count;
	size_t opened_count;
	struct writer *disable_pending;
	uint64_t dropped_records;
};

static struct {
	struct simulation options;
	struct simulation_outcome outcome;
	struct perf_file *file;
	struct perf_cursor *cursor;
	const struct perf_record *record; /* the next of the sideband */
	struct perf_sample_id latest;
	struct {
		struct perf_attr attr;
		struct lane *lane;
		int32_t cpu, tid;
	} events[MOST_EVENTS];
	size_t event_count, open_count;
	struct lane lanes[MOST_LANES];
	uint64_t rounds, locked, forks;
	pthread_t thread;
	atomic_bool finished;
} sim;

static bool is_pt(void)
{
	return perf_file_aux(sim.file)->type == AUXTRACE_INTEL_PT;
}

static struct lane *lane_of_cpu(int32_t cpu)
{
	return &sim.lanes[cpu < 0 ? 0 : cpu];
}

static void put_in_ring(uint8_t *ring, uint64_t size, uint64_t head, const void *bytes,
			size_t count)
{
	for (size_t i = 0; i < count; i++)
		ring[(head + i) & (size - 1)] = ((const uint8_t *)bytes)[i];
}

/* False if there is no room. */
static bool post(struct lane *lane, struct perf_event_header header, const void *body, size_t size,
		 struct perf_sample_id id)
{
	uint64_t trailer[SAMPLE_ID_MAX_SIZE / 8], head = lane->records_head;
	id.id = lane->id;
	size_t trailer_size = perf_sample_id_encode(&sim.events[0].attr, &id, trailer);
	header.size = sizeof(header) + size + trailer_size;
	uint64_t tail = __atomic_load_n(&lane->page->data_tail, __ATOMIC_ACQUIRE);
	if (head + header.size - tail >= lane->records_size)
		return false;
	put_in_ring(lane->records, lane->records_size, head, &header, sizeof(header));
	put_in_ring(lane->records, lane->records_size, head + sizeof(header), body, size);
	put_in_ring(lane->records, lane->records_size, head + sizeof(header) + size, trailer,
		    trailer_size);
	lane->records_head += header.size;
	__atomic_store_n(&lane->page->data_head, lane->records_head, __ATOMIC_RELEASE);
	return true;
}

static void next_sideband(void)
{
	while (perf_cursor_next(sim.cursor, NULL, &sim.record) > 0)
		if (sim.record->type < RECORD_FIRST_USER_TYPE && sim.record->type != RECORD_AUX)
			return;
	sim.record = NULL;
}

static void add_writer(struct lane *lane, int fd, bool is_copy, bool enabled)
{
	assert_in_range(lane->writer_count, 0, MOST_WRITERS - 1);
	struct writer *writer = &lane->writers[lane->writer_count];
	writer->fd = fd;
	writer->is_copy = is_copy;
	writer->enabled = enabled;
	lane->writer_count++;
}

/* The source has the new task's trace, which the kernel gives only to events that follow it. */
static void inherit_events(void)
{
	for (size_t i = 0; i < sim.event_count; i++)
		if (sim.events[i].tid >= 0 && !sim.events[i].attr.inherit)
			fail_test("an event would not follow the new task");
	sim.forks++;
	for (struct lane *lane = sim.lanes; lane < sim.lanes + MOST_LANES; lane++) {
		if (!lane->opened_count)
			continue;
		const struct writer *parent = &lane->writers[sim.forks % lane->opened_count];
		if (sim.events[parent->fd - FIRST_FD].tid >= 0)
			add_writer(lane, parent->fd, true, parent->enabled);
	}
}

static size_t enabled_writers(const struct lane *lane)
{
	size_t count = 0;
	for (size_t i = 0; i < lane->writer_count; i++)
		count += lane->writers[i].enabled;
	return count;
}

static void replay_sideband(void)
{
	for (; sim.record; next_sideband()) {
		const struct perf_record *record = sim.record;
		struct span body = perf_record_body(record);
		if (!post(lane_of_cpu(record->id.cpu),
			  (struct perf_event_header){ .type = record->type, .misc = record->misc },
			  body.at, body.left - perf_sample_id_size(&record->event->attr),
			  record->id))
			return;
		if (record->type == RECORD_FORK)
			inherit_events();
		sim.latest = record->id;
	}
}

/* The length of the next packet of PT or record of SPE, from @at on. */
static size_t next_item(struct lane *lane, size_t at)
{
	const uint8_t *bytes = (const uint8_t *)lane->source.bytes + at;
	size_t left = lane->source.size - at;
	struct pt_packet packet;
	struct spe_record record;
	uint8_t item_size = 0;
	if (!is_pt())
		return spe_record_parse(bytes, left, &record) == SPE_WHOLE ? record.size : left;
	if (pt_packet_parse(bytes, left, &item_size, &packet) != PT_PARSED)
		return left;
	if (packet.type == PT_TSC)
		lane->tsc = packet.payload;
	return packet.size;
}

/* While there is room, hardware stops only between those. */
static size_t whole_packets(struct lane *lane, size_t most)
{
	size_t size = 0;
	while (lane->source_used + size < lane->source.size) {
		uint64_t tsc = lane->tsc;
		size_t item = next_item(lane, lane->source_used + size);
		if (size + item > most) {
			lane->tsc = tsc;
			break;
		}
		size += item;
	}
	return size;
}

/* The end of the trace is never lost, to show that tracing came back. */
static bool can_lose(const struct lane *lane, size_t kept)
{
	size_t from = lane->source_used + kept + MOST_LOST + 2 * PT_LONGEST_PACKET;
	return from < lane->source.size &&
	       (!is_pt() ||
		pt_find_psb((const uint8_t *)lane->source.bytes + from, lane->source.size - from));
}

/* What is traced while the event is off is lost. The driver leaves the count of bytes to the next
 * PSB as it was. */
static void lose_trace(struct lane *lane, size_t kept)
{
	size_t end =
		lane->source_used + kept + TSC_SIZE + random_below(&sim.options.seed, MOST_LOST);
	while (lane->source_used < end)
		lane->source_used += next_item(lane, lane->source_used);
	if (!is_pt())
		return;
	uint64_t packet = lane->tsc << 8 | TSC_HEADER;
	lane->source_used -= TSC_SIZE;
	memcpy(lane->source.bytes + lane->source_used, &packet, TSC_SIZE);
}

static bool post_words(struct lane *lane, uint32_t type, const uint64_t *words, size_t count)
{
	struct perf_sample_id id = sim.latest;
	id.cpu = lane - sim.lanes;
	return post(lane, (struct perf_event_header){ .type = type }, words, count * sizeof(*words),
		    id);
}

static bool post_aux(struct lane *lane, uint64_t size, uint64_t flags)
{
	return post_words(lane, RECORD_AUX, (uint64_t[]){ lane->trace_head - size, size, flags },
			  3);
}

/* The kernel does this from an interrupt, which may come after the reader's next round. */
static void disable_running_writer(struct lane *lane)
{
	struct writer *running =
		&lane->writers[random_below(&sim.options.seed, lane->writer_count)];

	sim.outcome.stopped_children += running->is_copy;
	if (random_below(&sim.options.seed, 2))
		lane->disable_pending = running;
	else
		running->enabled = false;
}

static void truncate_trace(struct lane *lane, uint64_t size)
{
	while (sim.options.drops_records && post_aux(lane, 0, 0))
		continue;
	if (sim.options.drops_records)
		lane->dropped_records++;
	else if (!sim.options.stops_silently)
		assert_true(post_aux(lane, size, PERF_AUX_FLAG_TRUNCATED));
	sim.outcome.truncations++;
	sim.outcome.cut_packets += whole_packets(lane, size) < size;
	lose_trace(lane, size);
	disable_running_writer(lane);
}

/* The source fixes the order of the tasks, so its trace waits while any of their events is off. */
static bool may_write(struct lane *lane)
{
	/* The sideband comes all at once, and a full ring of it beside trace would mean a loss. */
	if (!lane->trace_head &&
	    __atomic_load_n(&lane->page->data_tail, __ATOMIC_ACQUIRE) != lane->records_head)
		return false;
	if (lane->dropped_records &&
	    post_words(lane, RECORD_LOST, (uint64_t[]){ lane->id, lane->dropped_records }, 2))
		lane->dropped_records = 0;
	if (lane->disable_pending)
		lane->disable_pending->enabled = false;
	lane->disable_pending = NULL;

	if (sim.options.faults && lane->trace_head) {
		sim.options.faults = false;
		assert_true(post_aux(lane, 0,
				     PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL |
					     PERF_AUX_FLAG_OVERWRITE));
		lane->writers[0].enabled = false;
	}
	return lane->writer_count && enabled_writers(lane) == lane->writer_count;
}

static void replay_trace(struct lane *lane)
{
	if (!may_write(lane))
		return;
	uint64_t tail = __atomic_load_n(&lane->page->aux_tail, __ATOMIC_ACQUIRE);
	uint64_t room = sim.outcome.overwrote ? UINT64_MAX
					      : lane->trace_size - 1 - (lane->trace_head - tail);
	size_t wanted = whole_packets(lane, 1 + random_below(&sim.options.seed, sim.options.burst));
	bool truncates = wanted > room && sim.options.truncates && can_lose(lane, room);
	/* A ring with no byte to spare is one that has stopped. */
	size_t size = truncates ? room : whole_packets(lane, min_u64(wanted, room - !!room));
	bool is_told = !sim.options.drops_records && !sim.options.stops_silently;
	/* A reader that took the head just before the ring filled finds the hole inside its next
	 * buffer. */
	size_t seen = truncates && is_told && random_below(&sim.options.seed, 2)
			      ? whole_packets(lane, size / 2)
			      : size;

	put_in_ring(lane->trace, lane->trace_size, lane->trace_head,
		    lane->source.bytes + lane->source_used, size);
	sim.outcome.wraps += (lane->trace_head % lane->trace_size + size) / lane->trace_size;
	if (!sim.outcome.overwrote)
		__atomic_store_n(&lane->page->aux_head, lane->trace_head + seen, __ATOMIC_RELEASE);
	lane->trace_head += size;
	if (truncates)
		truncate_trace(lane, size);
	else
		lane->source_used += size;
}

static void step(void)
{
	replay_sideband();
	bool finished = !sim.record;
	for (struct lane *lane = sim.lanes; !sim.record && lane < sim.lanes + MOST_LANES; lane++) {
		if (lane->source_used < lane->source.size)
			replay_trace(lane);
		finished &= lane->source_used == lane->source.size;
	}
	sim.finished = finished;
}

static void *race(void *unused)
{
	while (!sim.finished) {
		step();
		sched_yield();
	}
	return unused;
}

static int refuse(int error)
{
	errno = error;
	return -1;
}

static bool has_open_pt(void)
{
	for (size_t i = 0; i < sim.event_count; i++)
		if (sim.events[i].attr.type == FAKE_PT_TYPE)
			return true;
	return false;
}

static int open_event(const struct perf_attr *attr, int32_t tid, int32_t cpu, int leader)
{
	(void)leader;
	assert_in_range(sim.event_count, 0, MOST_EVENTS - 1);
	uint64_t cpus =
		attr->type >= FAKE_SPE_TYPE ? sim.options.spe_cpus[attr->type - FAKE_SPE_TYPE] : 0;
	if (cpus && cpu >= 0 && !(cpus >> cpu & 1))
		return refuse(ENOENT);
	if (attr->branch_sample_type && sim.options.pt_excludes_lbr && has_open_pt())
		return refuse(EBUSY);
	if (attr->type >= FAKE_SPE_TYPE && attr->config & SPE_PHYSICAL_ADDRESSES &&
	    sim.options.is_paranoid)
		return refuse(EACCES);
	if (attr->type >= FAKE_PT_TYPE) {
		add_writer(lane_of_cpu(cpu), FIRST_FD + sim.event_count, false, false);
		lane_of_cpu(cpu)->opened_count++;
	}
	sim.events[sim.event_count].cpu = cpu;
	sim.events[sim.event_count].tid = tid;
	sim.events[sim.event_count].attr = *attr;
	sim.events[sim.event_count].lane = lane_of_cpu(cpu);
	sim.open_count++;
	return FIRST_FD + sim.event_count++;
}

static int close_event(int fd)
{
	assert_in_range(fd, FIRST_FD, FIRST_FD + sim.event_count - 1);
	sim.open_count--;
	return 0;
}

/* PT takes only ranges, and none that starts the trace. */
static int check_filters(const char *filters)
{
	for (unsigned count = 1; filters; count++) {
		const char *slash = filters + strcspn(filters, "/,@");
		bool has_size = *slash == '/' && strtoull(slash + 1, NULL, 0);
		if (count > MOST_FILTERS || !has_size || has_prefix(filters, "start"))
			return refuse(EOPNOTSUPP);
		sim.outcome.filters++;
		filters = strchr(filters, ',');
		filters = filters ? filters + 1 : NULL;
	}
	return 0;
}

static void set_enabled(struct lane *lane, int fd, bool enabled)
{
	for (size_t i = 0; i < lane->writer_count; i++)
		if (lane->writers[i].fd == fd)
			lane->writers[i].enabled = enabled;
}

static int control(int fd, unsigned long request, uintptr_t argument)
{
	struct lane *lane = sim.events[fd - FIRST_FD].lane;
	bool is_aux = sim.events[fd - FIRST_FD].attr.type >= FAKE_PT_TYPE;
	if (request == PERF_EVENT_IOC_SET_FILTER && is_aux)
		return check_filters(
			(const char *)argument); /* NOLINT(performance-no-int-to-ptr) */
	if (request == PERF_EVENT_IOC_ID)
		*(uint64_t *)argument = fd; /* NOLINT(performance-no-int-to-ptr) */
	else if (request == PERF_EVENT_IOC_SET_OUTPUT)
		assert_ptr_equal(sim.events[argument - FIRST_FD].lane, lane);
	else if (is_aux)
		set_enabled(lane, fd, request == PERF_EVENT_IOC_ENABLE);
	/* The head of a ring that is overwritten is known only once tracing stops, and as PT gives
	 * it, it does not count laps. */
	if (is_aux && request == PERF_EVENT_IOC_DISABLE && sim.outcome.overwrote &&
	    !enabled_writers(lane))
		lane->page->aux_head = lane->trace_head % lane->trace_size;
	return 0;
}

static int check_map(int fd, uint64_t offset, size_t size)
{
	const struct perf_attr *attr = &sim.events[fd - FIRST_FD].attr;
	if (attr->inherit && sim.events[fd - FIRST_FD].cpu < 0)
		return refuse(EINVAL);
	if (sim.options.lock_limit && sim.locked + size > sim.options.lock_limit)
		return refuse(EPERM);
	if (offset && attr->type >= FAKE_SPE_TYPE && size < 2 * (size_t)sysconf(_SC_PAGESIZE))
		return refuse(ENOMEM);
	sim.locked += size;
	return 0;
}

static void *map(int fd, uint64_t offset, size_t size, bool writable)
{
	struct lane *lane = sim.events[fd - FIRST_FD].lane;
	uint64_t page_size = sysconf(_SC_PAGESIZE);
	if (check_map(fd, offset, size))
		return NULL;
	uint8_t *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_true(memory != MAP_FAILED);
	if (offset) {
		assert_true(sim.events[fd - FIRST_FD].attr.type >= FAKE_PT_TYPE);
		assert_true(offset == lane->page->aux_offset && size == lane->page->aux_size);
		assert_true(offset >= page_size + lane->records_size && !(size & (size - 1)));
		sim.outcome.overwrote = !writable;
		lane->trace_size = size;
		return lane->trace = memory;
	}
	lane->page = (void *)memory;
	lane->records = memory + page_size;
	lane->records_size = size - page_size;
	lane->id = fd;
	const struct perf_time_conv *clock = &perf_file_header(sim.file)->time_conv;
	lane->page->cap_user_time_zero = clock->present;
	lane->page->time_shift = clock->shift;
	lane->page->time_mult = clock->mult;
	lane->page->time_zero = clock->zero;
	return memory;
}

static int wait_for_kernel(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	(void)timeout_ms;
	if (!sim.options.races)
		step();
	else if (!sim.rounds)
		assert_int_equal(pthread_create(&sim.thread, NULL, race, NULL), 0);
	else
		sched_yield();
	if (++sim.rounds > 1000000 && !sim.options.races)
		fail_test("the recorder left the event disabled");
	if (sim.options.snapshot_interval && sim.rounds % sim.options.snapshot_interval == 0)
		raise(SIGUSR2);
	for (nfds_t i = 0; i < count; i++)
		fds[i].revents = fds[i].fd >= FIRST_FD && sim.finished ? POLLHUP : 0;
	return count;
}

static uint64_t read_counter(void)
{
	return vec_last(&perf_file_aux(sim.file)->buffers)->reference;
}

const struct kernel *simulation_begin(struct simulation simulation)
{
	static const struct kernel kernel = { .open = open_event,
					      .close = close_event,
					      .control = control,
					      .map = map,
					      .unmap = munmap,
					      .wait = wait_for_kernel,
					      .read_counter = read_counter };
	memset(&sim, 0, sizeof(sim));
	sim.options = simulation;
	sim.file = open_perf_file(scratch(simulation.source));
	const struct aux_index *aux = perf_file_aux(sim.file);
	struct hind_error err;
	vec_for_each(buffer, &aux->buffers) {
		struct text *source = &lane_of_cpu(buffer->cpu)->source;
		assert_ok(perf_aux_read(sim.file, buffer, 0, text_reserve(source, buffer->size),
					buffer->size, &err),
			  &err);
		source->size += buffer->size;
	}
	if (is_pt())
		fake_pmu("intel_pt", format("tsc_art_ratio=%d:%d max_nonturbo_ratio=%d",
					    (int)aux->words.items[TSC_TICKS],
					    (int)aux->words.items[CRYSTAL_TICKS],
					    (int)aux->words.items[NOMINAL_RATIO]));
	assert_ok(perf_cursor_open(sim.file, PERF_TIME_ORDER, &err, &sim.cursor), &err);
	next_sideband();
	return &kernel;
}

struct simulation_outcome simulation_end(void)
{
	if (sim.options.races)
		pthread_join(sim.thread, NULL);
	assert_int_equal(sim.open_count, 0);
	for (size_t i = 0; i < MOST_LANES; i++)
		text_free(&sim.lanes[i].source);
	perf_cursor_close(sim.cursor);
	perf_file_close(sim.file);
	return sim.outcome;
}
