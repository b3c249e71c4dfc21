#include "record/software/window.h"

#include "pt/packet.h"

/* Our encoder puts a TSC packet, with 56 bits of the clock, right after each PSB. */
static uint64_t time_of_psb(const uint8_t *psb, uint64_t later_tsc)
{
	uint64_t low_bits = load_u64(psb + PT_PSB_SIZE) >> 8;
	return later_tsc - ((later_tsc - low_bits) & (UINT64_MAX >> 8));
}

/* The offset of the first from @at on that is dated @tsc or later, or else the end. */
static size_t find_psb(const struct text *packets, size_t at, uint64_t tsc, uint64_t end_tsc)
{
	const uint8_t *bytes = (const uint8_t *)packets->bytes;
	for (; at < packets->size; at += PT_PSB_SIZE) {
		const uint8_t *psb = pt_find_psb(bytes + at, packets->size - at);
		if (!psb)
			break;
		at = psb - bytes;
		if (at + PT_PSB_SIZE + sizeof(uint64_t) <= packets->size &&
		    time_of_psb(psb, end_tsc) >= tsc)
			return at;
	}
	return packets->size;
}

uint64_t packets_cut(struct text *packets, uint64_t *offset, uint64_t size, uint64_t tsc,
		     uint64_t end_tsc)
{
	size_t dropped = packets->size;
	for (size_t at = packets->size; at && dropped == packets->size;) {
		at -= min_u64(size, at);
		dropped = find_psb(packets, at, tsc, end_tsc);
	}
	*offset += dropped;
	packets->size -= dropped;
	if (!packets->size)
		return FOR_EVER;
	memmove(packets->bytes, packets->bytes + dropped, packets->size);
	return time_of_psb((const uint8_t *)packets->bytes, end_tsc);
}

static void *duplicate(const void *bytes, size_t size)
{
	void *copy = malloc(size ? size : 1);
	return copy && size ? memcpy(copy, bytes, size) : copy;
}

struct window *window_create(struct thread_trace *trace, bool take)
{
	struct text *packets = &trace->encoder.out;
	period_list *active = &trace->held->active;
	struct window *window = malloc(sizeof(*window));
	if (!window)
		return NULL;
	/* Copies of the exact size, since there may be very many small ones. */
	*window = (struct window){
		.references = 1,
		.thread = trace->held,
		.packets = { .bytes = duplicate(packets->bytes, packets->size),
			     .size = packets->size,
			     .room = packets->size },
		.offset = trace->offset,
		.end_tsc = trace->encoder.now,
		.active = { .items = duplicate(active->items,
					       active->count * sizeof(*active->items)),
			    .count = active->count,
			    .room = active->count },
	};
	if (!window->packets.bytes || !window->active.items) {
		window_release(window);
		return NULL;
	}
	if (take) {
		trace->offset += packets->size;
		packets->size = 0;
		vec_free(active);
	}
	return window;
}

void window_release(struct window *window)
{
	if (--window->references)
		return;
	text_free(&window->packets);
	vec_free(&window->active);
	free(window);
}

void windows_release(window_list *windows)
{
	vec_for_each(window, windows)
		window_release(*window);
	vec_free(windows);
}

static int by_thread_then_offset(const void *left, const void *right)
{
	const struct window *a = *(struct window *const *)left, *b = *(struct window *const *)right;
	if (a->thread != b->thread)
		return compare_u64(a->thread->serial, b->thread->serial);
	return compare_u64(a->offset, b->offset);
}

static void write_buffer(struct trace_file *file, struct held_thread *thread,
			 const struct text *packets, uint64_t offset, uint64_t end_tsc)
{
	const uint8_t *bytes = (const uint8_t *)packets->bytes;
	size_t skipped = 0;
	if (thread->written_size > offset) {
		skipped = min_u64(thread->written_size - offset, packets->size);
		const uint8_t *psb = pt_find_psb(bytes + skipped, packets->size - skipped);
		skipped = psb ? (size_t)(psb - bytes) : packets->size;
	}
	if (skipped == packets->size)
		return;
	struct perf_auxtrace record = {
		.size = packets->size - skipped,
		.offset = offset + skipped,
		.reference = end_tsc,
		.tid = thread->tid,
		.cpu = -1,
	};
	trace_file_write_packets(file, &thread->index, &record, bytes + skipped);
	thread->written_size = offset + packets->size;
}

/* Writes the first of @count windows with those that join it, and gives their number. */
static size_t write_joined(struct trace_file *file, struct window *const *windows, size_t count)
{
	const struct window *first = windows[0];
	AUTO_TEXT struct text joined = { 0 };
	uint64_t end = first->offset + first->packets.size, end_tsc = first->end_tsc;
	size_t taken = 1;
	for (; taken < count && windows[taken]->thread == first->thread &&
	       windows[taken]->offset <= end;
	     taken++) {
		const struct window *next = windows[taken];
		uint64_t repeated = end - next->offset;
		if (repeated >= next->packets.size)
			continue;
		if (!joined.size)
			text_bytes(&joined, first->packets.bytes, first->packets.size);
		text_bytes(&joined, next->packets.bytes + repeated, next->packets.size - repeated);
		end = next->offset + next->packets.size;
		end_tsc = next->end_tsc;
	}
	file->out_of_memory |= joined.failed;
	if (!joined.failed)
		write_buffer(file, first->thread, joined.size ? &joined : &first->packets,
			     first->offset, end_tsc);
	return taken;
}

void windows_write(struct trace_file *file, window_list *windows)
{
	vec_for_each(window, windows)
		backlog_need(file->backlog, (*window)->thread, &(*window)->active, 0);
	backlog_write_needed(file->backlog);
	vec_sort(windows, by_thread_then_offset);
	for (size_t done = 0; done < windows->count;)
		done += write_joined(file, windows->items + done, windows->count - done);
}
