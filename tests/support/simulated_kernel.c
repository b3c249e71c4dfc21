#include "support/simulated_kernel.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "perfdata/aux.h"
#include "pt/packet.h"
#include "support/fake_machine.h"
#include "support/forge.h"

enum { FIRST_FD = 1 << 20, MOST_EVENTS = 64, MOST_LANES = 8 };

/* Words of PT's AUXTRACE_INFO. */
enum { TSC_TICKS = 12, CRYSTAL_TICKS, NOMINAL_RATIO = 15 };

/* The rings of one CPU or thread. */
struct lane {
	struct perf_event_mmap_page *page;
	uint8_t *records, *trace;
	uint64_t records_size, trace_size, records_head, trace_head;
	struct text source;
	size_t source_used;
	uint64_t id; /* of the AUX event */
	atomic_bool enabled;
	bool disable_pending;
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
	} events[MOST_EVENTS];
	size_t event_count, open_count;
	struct lane lanes[MOST_LANES];
	uint64_t rounds;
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
		sim.latest = record->id;
	}
}

/* Hardware stops between PT's packets. SPE's records are left in one piece. */
static size_t whole_packets(const struct lane *lane, size_t most)
{
	const uint8_t *bytes = (const uint8_t *)lane->source.bytes + lane->source_used;
	size_t left = lane->source.size - lane->source_used, size = 0;
	if (most >= left)
		return left;
	struct pt_packet packet;
	uint8_t item_size = 0;
	while (is_pt() &&
	       pt_packet_parse(bytes + size, most - size, &item_size, &packet) == PT_PARSED)
		size += packet.size;
	return size;
}

/* What is traced while the event is off is lost. The last PSB is kept, to show that it came back.
 */
static void lose_trace(struct lane *lane)
{
	const uint8_t *bytes = (const uint8_t *)lane->source.bytes;
	size_t from = lane->source_used + 1;
	const uint8_t *psb = pt_find_psb(bytes + from, lane->source.size - from);
	if (psb)
		lane->source_used = psb - bytes;
}

static void truncate_trace(struct lane *lane, uint64_t size)
{
	uint64_t body[] = { lane->trace_head - size, size, PERF_AUX_FLAG_TRUNCATED };
	struct perf_sample_id id = sim.latest;
	id.cpu = lane - sim.lanes;
	assert_true(post(lane, (struct perf_event_header){ .type = RECORD_AUX }, body, sizeof(body),
			 id));
	sim.outcome.truncations++;
	lose_trace(lane);
	/* The kernel does this from an interrupt, which may come after the reader's next round. */
	if (random_below(&sim.options.seed, 2))
		lane->disable_pending = true;
	else
		lane->enabled = false;
}

static void replay_trace(struct lane *lane)
{
	if (lane->disable_pending)
		lane->enabled = false;
	lane->disable_pending = false;
	if (!lane->enabled)
		return;
	uint64_t tail = __atomic_load_n(&lane->page->aux_tail, __ATOMIC_ACQUIRE);
	uint64_t room = sim.outcome.overwrote ? UINT64_MAX
					      : lane->trace_size - 1 - (lane->trace_head - tail);
	size_t wanted = whole_packets(lane, 1 + random_below(&sim.options.seed, sim.options.burst));
	size_t size = wanted > room ? whole_packets(lane, room) : wanted;

	put_in_ring(lane->trace, lane->trace_size, lane->trace_head,
		    lane->source.bytes + lane->source_used, size);
	sim.outcome.wraps += (lane->trace_head % lane->trace_size + size) / lane->trace_size;
	lane->source_used += size;
	lane->trace_head += size;
	if (!sim.outcome.overwrote)
		__atomic_store_n(&lane->page->aux_head, lane->trace_head, __ATOMIC_RELEASE);
	if (size < wanted && sim.options.truncates)
		truncate_trace(lane, size);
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

static int open_event(const struct perf_attr *attr, int32_t tid, int32_t cpu, int leader)
{
	(void)tid, (void)leader;
	assert_in_range(sim.event_count, 0, MOST_EVENTS - 1);
	assert_true(cpu >= 0 || !attr->inherit);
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

static int control(int fd, unsigned long request, uintptr_t argument)
{
	struct lane *lane = sim.events[fd - FIRST_FD].lane;
	bool is_aux = sim.events[fd - FIRST_FD].attr.type >= FAKE_PT_TYPE;
	if (request == PERF_EVENT_IOC_ID)
		*(uint64_t *)argument = fd; /* NOLINT(performance-no-int-to-ptr) */
	else if (request == PERF_EVENT_IOC_SET_OUTPUT)
		assert_ptr_equal(sim.events[argument - FIRST_FD].lane, lane);
	else if (is_aux)
		lane->enabled = request == PERF_EVENT_IOC_ENABLE;
	/* The head of a ring that is overwritten is known only once tracing stops, and as PT gives
	 * it, it does not count laps. */
	if (is_aux && request == PERF_EVENT_IOC_DISABLE && sim.outcome.overwrote)
		lane->page->aux_head = lane->trace_head % lane->trace_size;
	return 0;
}

static void *map(int fd, uint64_t offset, size_t size, bool writable)
{
	struct lane *lane = sim.events[fd - FIRST_FD].lane;
	uint64_t page_size = sysconf(_SC_PAGESIZE);
	uint8_t *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_true(memory != MAP_FAILED && sim.events[fd - FIRST_FD].attr.type >= FAKE_PT_TYPE);
	if (offset) {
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
