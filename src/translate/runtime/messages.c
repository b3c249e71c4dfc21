#include "translate/runtime/messages.h"

#include <linux/futex.h>

bool recorder_is_gone(const struct runtime_process *process)
{
	/* The first word of a robust mutex holds its owner. */
	uint32_t owner = *(volatile uint32_t *)&process->channel->recorder_life;
	return !(owner & FUTEX_TID_MASK) || process->slot->order == ORDER_LEAVE;
}

void wake_recorder(struct channel_header *channel)
{
	/* What was written for it must be visible before the flag is read. */
	atomic_thread_fence(memory_order_seq_cst);
	if (channel->recorder_sleeps && atomic_exchange(&channel->recorder_sleeps, 0)) {
		channel->bell++;
		futex_wake(&channel->bell);
	}
}

/* Waits until no more than @most bytes are unread. */
static bool wait_for_reader(struct runtime_process *process, uint32_t most)
{
	enum { SPINS = 300 };
	struct process_slot *slot = process->slot;
	for (int round = 0;; round++) {
		uint32_t tail = slot->tail;
		if (slot->head - tail <= most)
			return true;
		if (recorder_is_gone(process))
			return false;
		wake_recorder(process->channel);
		if (round < SPINS) {
			__builtin_ia32_pause();
		} else {
			slot->process_waits = 1;
			futex_wait(&slot->tail, tail, RECORDER_WAIT_US);
		}
	}
}

bool send_message(struct runtime_thread *thread, struct process_message *message, const void *end,
		  bool waits)
{
	struct runtime_process *process = thread->process;
	struct process_slot *slot = process->slot;
	message->size = address_of(end) - address_of(message);
	message->sender = thread->slot_number;
	if (!slot || !wait_for_reader(process, MESSAGE_RING_SIZE - message->size))
		return false;

	size_t at = slot->head % MESSAGE_RING_SIZE;
	size_t first = min_u64(message->size, MESSAGE_RING_SIZE - at);
	memcpy(slot->messages + at, message, first);
	memcpy(slot->messages, (uint8_t *)message + first, message->size - first);
	slot->head += message->size;
	if (slot->head - slot->tail > MESSAGE_RING_SIZE / 4)
		wake_recorder(process->channel);
	return !waits || wait_for_reader(process, 0);
}
