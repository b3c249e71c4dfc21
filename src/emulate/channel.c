#include "emulate/channel.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>

int channel_claim_ring(struct channel *channel)
{
	for (int i = 0; i < CHANNEL_RINGS; i++)
		if (!channel->ring_in_use[i] && !atomic_exchange(&channel->ring_in_use[i], true))
			return i;
	return -1;
}

void channel_release_ring(struct channel *channel, struct ring *ring)
{
	ring->head = ring->tail = ring->starting = 0;
	channel->ring_in_use[ring - channel->rings] = false;
}

static struct notice *find_notice(struct channel *channel, const struct notice *wanted)
{
	for (size_t i = 0; i < min_u64(channel->notice_count, CHANNEL_NOTICES); i++) {
		struct notice *notice = &channel->notices[i];
		if (notice->is_written && !strcmp(wanted->name, notice->name) &&
		    !strcmp(wanted->text, notice->text))
			return notice;
	}
	uint32_t index = channel->notice_count++;
	if (index >= CHANNEL_NOTICES)
		return &channel->other_notices[wanted->kind];
	struct notice *notice = &channel->notices[index];
	notice->kind = wanted->kind;
	memcpy(notice->name, wanted->name, sizeof(notice->name));
	memcpy(notice->text, wanted->text, sizeof(notice->text));
	notice->is_written = true;
	return notice;
}

struct notice *channel_add_notice(struct channel *channel, enum notice_kind kind, const char *name,
				  const char *text)
{
	struct notice wanted = { .kind = kind };
	snprintf(wanted.name, sizeof(wanted.name), "%s", name);
	snprintf(wanted.text, sizeof(wanted.text), "%s", text);
	struct notice *notice = find_notice(channel, &wanted);
	notice->count++;
	return notice;
}

void ring_read(const struct ring *ring, uint32_t at, void *words, size_t count)
{
	size_t index = at % RING_WORDS, first = min_u64(count, RING_WORDS - index);
	memcpy(words, ring->words + index, first * sizeof(uint32_t));
	memcpy((uint32_t *)words + first, ring->words, (count - first) * sizeof(uint32_t));
}

void ring_write(struct ring *ring, uint32_t at, const void *words, size_t count)
{
	size_t index = at % RING_WORDS, first = min_u64(count, RING_WORDS - index);
	memcpy(ring->words + index, words, first * sizeof(uint32_t));
	memcpy(ring->words, (const uint32_t *)words + first, (count - first) * sizeof(uint32_t));
}

bool life_begin(pthread_mutex_t *life)
{
	pthread_mutexattr_t attributes;
	if (pthread_mutexattr_init(&attributes))
		return false;
	bool held = !pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) &&
		    !pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST) &&
		    !pthread_mutex_init(life, &attributes) && !pthread_mutex_lock(life);
	pthread_mutexattr_destroy(&attributes);
	return held;
}

bool life_has_ended(pthread_mutex_t *life)
{
	int result = pthread_mutex_trylock(life);
	if (result == EOWNERDEAD)
		pthread_mutex_consistent(life);
	if (!result || result == EOWNERDEAD)
		pthread_mutex_unlock(life);
	return result != EBUSY;
}

void channel_sleep(_Atomic uint32_t *sleeps, long timeout_ns)
{
	struct timespec timeout = { .tv_nsec = timeout_ns };
	syscall(SYS_futex, sleeps, FUTEX_WAIT, 1, &timeout, NULL, 0);
	*sleeps = 0;
}

void channel_wake(_Atomic uint32_t *sleeps)
{
	if (*sleeps && atomic_exchange(sleeps, 0))
		syscall(SYS_futex, sleeps, FUTEX_WAKE, 1, NULL, NULL, 0);
}
