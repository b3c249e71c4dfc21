#include "emulate/machine_plugin/reports.h"

#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "emulate/machine_plugin/processor.h"

enum { WORDS_PER_WAKE = RING_WORDS / 4, LONGEST_SLEEP_NS = 100000000 };

static struct machine_channel *channel;
static int wake;
/* Ahead of the ring's own while a handler awaits its address. There is room up to the limit. */
static uint32_t head, limit;
static bool awaits_return;
static uint32_t handler_at;

struct machine_channel *reports_connect(int channel_fd, int wake_fd)
{
	/* Nothing else would end a guest whose recorder was killed. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, channel_fd, 0);
	wake = wake_fd;
	return channel == MAP_FAILED || channel->version != MACHINE_CHANNEL_VERSION ||
			       channel->recorder != getppid()
		       ? NULL
		       : channel;
}

void reports_fail(const char *message)
{
	fprintf(stderr, "hindtrace's plugin %s\n", message);
	_exit(EXIT_FAILURE);
}

static ALWAYS_INLINE void publish(void)
{
	if (LIKELY(!awaits_return))
		atomic_store_explicit(&channel->ring.head, head, memory_order_release);
}

void reports_give_return(uint64_t address)
{
	if (!awaits_return)
		return;
	ring_write(&channel->ring, handler_at + 1, &address, sizeof(address) / sizeof(uint32_t));
	awaits_return = false;
	publish();
}

bool reports_await_return(void)
{
	return awaits_return;
}

static NEVER_INLINE void make_room(void)
{
	struct ring *ring = &channel->ring;
	if (head - handler_at > WORDS_PER_WAKE / 2)
		reports_give_return(UNKNOWN_RETURN);
	limit = head + WORDS_PER_WAKE;
	eventfd_write(wake, 1);
	for (;;) {
		channel->plugin_sleeps = 1;
		if (limit - ring->tail <= RING_WORDS)
			break;
		channel_sleep(&channel->plugin_sleeps, LONGEST_SLEEP_NS);
	}
	channel->plugin_sleeps = 0;
}

void reports_await_order(void)
{
	reports_give_return(UNKNOWN_RETURN);
	channel->requests++;
	eventfd_write(wake, 1);
	for (;;) {
		channel->plugin_sleeps = 1;
		if (channel->orders == channel->requests)
			break;
		channel_sleep(&channel->plugin_sleeps, LONGEST_SLEEP_NS);
	}
	channel->plugin_sleeps = 0;
}

void reports_add_block(uint32_t number)
{
	if (UNLIKELY(head == limit))
		make_room();
	channel->ring.words[head++ % RING_WORDS] = number;
	publish();
}

static void append(enum cpu_report_type type, uint64_t value, const void *bytes, size_t size)
{
	struct ring *ring = &channel->ring;
	uint32_t whole = size / sizeof(uint32_t), rest = 0;
	if (limit - head < REPORT_HEADER_WORDS + whole + 1)
		make_room();
	ring->words[head++ % RING_WORDS] = WORD_IS_EVENT | type << REPORT_TYPE_SHIFT | size;
	ring->words[head++ % RING_WORDS] = value;
	ring->words[head++ % RING_WORDS] = value >> 32;
	if (!size)
		return;
	ring_write(ring, head, bytes, whole);
	head += whole;
	if (size % sizeof(rest)) {
		memcpy(&rest, (const uint32_t *)bytes + whole, size % sizeof(rest));
		ring->words[head++ % RING_WORDS] = rest;
	}
}

void reports_add(enum cpu_report_type type, uint64_t value, const void *bytes, size_t size)
{
	append(type, value, bytes, size);
	publish();
}

void reports_add_code(uint64_t address, uint64_t size)
{
	uint8_t code[GUEST_PAGE_SIZE];
	for (uint64_t done = 0; done < size; done += sizeof(code)) {
		size_t count = min_u64(size - done, sizeof(code));
		if (processor_read(address + done, code, count))
			reports_add(CPU_CODE, address + done, code, count);
	}
}

void reports_add_handler(enum cpu_report_type type)
{
	reports_give_return(UNKNOWN_RETURN);
	append(type, UNKNOWN_RETURN, NULL, 0);
	handler_at = head - REPORT_HEADER_WORDS;
	awaits_return = true;
}
