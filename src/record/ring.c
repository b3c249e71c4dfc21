/* The protocol is that of linux/perf_event.h and kernel/events/ring_buffer.c, and is the same for
 * both rings. The kernel stores data and then, after a write barrier, the head. The reader loads
 * the head and then, after a read barrier, the data. A full barrier separates those loads from its
 * store of the tail, after which the kernel may overwrite the data. */
#include "record/ring.h"

enum {
	/* Several of the usual PSB periods, so that it holds a timestamp, which never repeats. */
	WITNESS_SIZE = 64 << 10,
	/* Fewer bytes than this could be the same by chance. */
	SHORTEST_WITNESS = 64,
};

static uint64_t load_head(const __u64 *head)
{
	return __atomic_load_n(head, __ATOMIC_ACQUIRE);
}

static void store_tail(__u64 *tail, uint64_t value)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	__atomic_store_n(tail, value, __ATOMIC_RELAXED);
}

/* The @count bytes before @end. They are made one piece, because a file pads each piece, which
 * would split a packet that goes round the ring's end. */
static void copy_out(const uint8_t *bytes, uint64_t size, uint64_t end, uint64_t count,
		     struct text *out)
{
	uint64_t start = (end - count) & (size - 1), first = min_u64(count, size - start);
	out->size = 0;
	text_bytes(out, bytes + start, first);
	text_bytes(out, bytes, count - first);
}

void ring_take_records(struct ring_pair *ring, struct text *out)
{
	uint64_t head = load_head(&ring->page->data_head), count = head - ring->page->data_tail;
	copy_out(ring->records, ring->records_size, head, min_u64(count, ring->records_size), out);
	if (count)
		store_tail(&ring->page->data_tail, head);
}

void ring_peek_records(const struct ring_pair *ring, struct text *out)
{
	uint64_t head = load_head(&ring->page->data_head), count = head - ring->page->data_tail;
	copy_out(ring->records, ring->records_size, head, min_u64(count, ring->records_size), out);
}

void ring_take_trace(struct ring_pair *ring, struct text *out)
{
	uint64_t head = load_head(&ring->page->aux_head), count = head - ring->position;
	copy_out(ring->trace, ring->trace_size, head, min_u64(count, ring->trace_size), out);
	ring->position = head;
	if (count)
		store_tail(&ring->page->aux_tail, head);
}

/* PT gives only an offset in the ring as its head, so a whole lap does not show there. It shows in
 * the bytes before the last head, which only a lap can change, but for the first @advance of the
 * ring's bytes after it. Before the first snapshot they are zeros, as the kernel allocated them. */
static bool has_lapped(const struct ring_pair *ring, uint64_t advance)
{
	uint64_t count = min_u64(WITNESS_SIZE, ring->trace_size - advance);
	if (count < SHORTEST_WITNESS)
		return true;
	const struct text *witness = &ring->witness;
	for (uint64_t back = 1; back <= count; back++) {
		uint8_t before = back <= witness->size ? witness->bytes[witness->size - back] : 0;
		if (ring->trace[(ring->last_head - back) & (ring->trace_size - 1)] != before)
			return true;
	}
	return false;
}

void ring_take_snapshot(struct ring_pair *ring, uint64_t most, bool overlap, struct text *out)
{
	uint64_t head = load_head(&ring->page->aux_head), size = ring->trace_size;
	uint64_t advance = (head - ring->last_head) & (size - 1);
	if (head >= ring->last_head + size) /* SPE's can be at the ring's very end */
		advance = head - ring->last_head;
	else if (has_lapped(ring, advance))
		advance += size;

	ring->position += advance;
	uint64_t count = overlap && advance ? ring->position : advance;
	copy_out(ring->trace, size, head, min_u64(min_u64(count, size), most), out);
	copy_out(ring->trace, size, head, min_u64(WITNESS_SIZE, size), &ring->witness);
	out->failed |= ring->witness.failed;
	ring->last_head = head;
}

void ring_take_whole_snapshot(struct ring_pair *ring, uint64_t most, struct text *out)
{
	ring_take_snapshot(ring, 0, false, out);
	copy_out(ring->trace, ring->trace_size, ring->last_head,
		 min_u64(min_u64(ring->position, ring->trace_size), most), out);
}

/* The kernel makes `lock` odd while it changes the page. */
struct perf_time_conv ring_clock(const struct ring_pair *ring)
{
	const volatile struct perf_event_mmap_page *page = ring->page;
	struct perf_time_conv clock;
	uint32_t sequence;
	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		clock = (struct perf_time_conv){
			.present = page->cap_user_time_zero,
			.cap_user_time_zero = page->cap_user_time_zero,
			.cap_user_time_short = page->cap_user_time_short,
			.shift = page->time_shift,
			.mult = page->time_mult,
			.zero = page->time_zero,
			.cycles = page->time_cycles,
			.mask = page->time_mask,
		};
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (sequence & 1 || page->lock != sequence);
	return clock.present && clock.mult ? clock : (struct perf_time_conv){ 0 };
}
