#include "emulate/plugin/report.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/shm.h>

#include "emulate/plugin/births.h"
#include "emulate/plugin/guest.h"

enum { WORDS_PER_WAKE = RING_WORDS / 4, RECORDER_CHECK_NS = 50000000 };

static struct channel *channel;
static int channel_id;
static const char *program_name;
static struct ring *_Atomic process_ring; /* NULL if the process is not traced */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A thread needs attention when its head reaches its limit. One that has no ring of its own has
 * this one, which is always at its limit. */
static struct ring no_ring;

static _Thread_local struct {
	struct ring *ring;
	uint32_t limit;
	bool announced;
	struct ring *child_ring; /* of the last fork */
	struct notice *exec_notice;
} self __attribute__((tls_model("initial-exec"))) = { .ring = &no_ring };

void report_lock(void)
{
	pthread_mutex_lock(&lock);
}

void report_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

bool report_is_wanted(void)
{
	return channel && process_ring && !channel->closed;
}

void report_give_up(void)
{
	if (atomic_exchange(&process_ring, NULL))
		channel->untraced_threads++;
}

void report_urgently(void)
{
	if (report_is_wanted())
		channel_wake(&channel->recorder_sleeps);
}

static uint32_t room_in(const struct ring *ring)
{
	return RING_WORDS - (ring->head - ring->tail);
}

static bool wait_for_room(struct ring *ring, uint32_t words)
{
	while (report_is_wanted() && room_in(ring) < words) {
		ring->writer_waits = 1;
		channel_wake(&channel->recorder_sleeps);
		if (room_in(ring) < words)
			channel_sleep(&ring->writer_waits, RECORDER_CHECK_NS);
		if (life_has_ended(&channel->recorder_life))
			channel->closed = true;
	}
	return report_is_wanted();
}

static void append(struct ring *ring, const void *words, uint32_t count)
{
	uint32_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
	ring_write(ring, head, words, count);
	atomic_store_explicit(&ring->head, head + count, memory_order_release);
}

void report_message(struct message *message, const void *end)
{
	struct ring *ring = process_ring;
	message->words = align_up((const char *)end - (char *)message, 4) / 4;
	if (ring && wait_for_room(ring, message->words))
		append(ring, message, message->words);
}

void report_wait_for_recorder(void)
{
	struct ring *ring = process_ring;
	if (ring)
		wait_for_room(ring, RING_WORDS);
}

/* Under the lock. Claims a ring for a new thread or process; NULL if there is none. */
static struct ring *claim_ring(void)
{
	if (!report_is_wanted())
		return NULL;
	int index = channel_claim_ring(channel);
	if (index < 0)
		channel->untraced_threads++;
	return index < 0 ? NULL : &channel->rings[index];
}

static void announce(enum message_type type, const struct ring *ring, uint32_t creator)
{
	struct message message;
	message.type = type;
	message.task.ring = ring - channel->rings;
	message.task.creator = creator;
	message.task.pid = getpid();
	message.task.tid = gettid();
	report_message(&message, &message.task + 1);
}

/* The recorder no longer has to take the process for alive on account of a coming thread. */
static void settle_thread(void)
{
	struct ring *ring = process_ring;
	if (ring)
		ring->starting--;
}

static void announce_thread(void)
{
	self.announced = true;
	report_lock();
	uint32_t creator = births_claim(gettid(), &lock);
	struct ring *ring = claim_ring();
	if (ring && life_begin(&ring->life)) {
		announce(MESSAGE_THREAD, ring, creator);
		self.ring = ring;
	}
	report_unlock();
	settle_thread();
}

/* Moves the limit on. False if the thread is not traced. */
static bool make_room(void)
{
	if (self.ring == &no_ring)
		return false;
	if (room_in(self.ring) < RING_WORDS)
		report_urgently();
	if (!wait_for_room(self.ring, WORDS_PER_WAKE)) {
		self.ring = &no_ring;
		self.limit = 0;
		return false;
	}
	self.limit = self.ring->head + WORDS_PER_WAKE;
	return true;
}

static NEVER_INLINE void report_block_slowly(uint32_t word, const struct guest_registers *guess)
{
	if (!self.announced) {
		guest_adopt_registers(guess);
		announce_thread();
	}
	if (!make_room())
		return;
	report_event(THREAD_CLOCK, monotonic_ns(), false);
	append(self.ring, &word, 1);
}

void report_block(unsigned cpu, void *number)
{
	(void)cpu;
	struct ring *ring = self.ring;
	uint32_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
	if (UNLIKELY(head == self.limit)) {
		report_block_slowly((uintptr_t)number, guest_guess_registers());
		return;
	}
	ring->words[head % RING_WORDS] = (uintptr_t)number;
	atomic_store_explicit(&ring->head, head + 1, memory_order_release);
}

void report_event(enum thread_event_type type, uint64_t value, uint64_t frame)
{
	struct thread_event event = { .word = WORD_IS_EVENT | type,
				      .value = value,
				      .frame = frame };
	if (self.limit - self.ring->head >= EVENT_WORDS || make_room())
		append(self.ring, &event, EVENT_WORDS);
}

static uint32_t own_ring_number(void)
{
	return self.ring == &no_ring ? 0 : self.ring - channel->rings;
}

void report_thread_coming(void)
{
	struct ring *ring = process_ring;
	if (ring)
		ring->starting++;
	report_lock();
	births_expect();
	report_unlock();
}

void report_thread_result(int32_t tid)
{
	report_lock();
	births_tell(report_is_wanted() ? tid : 0, own_ring_number());
	report_unlock();
	if (!tid)
		settle_thread();
}

/* The lock is held across the fork, so the child has exactly the blocks defined so far. */
static void before_fork(void)
{
	report_lock();
	self.child_ring = claim_ring();
	if (self.child_ring) {
		self.child_ring->starting = 1;
		announce(MESSAGE_FORK, self.child_ring, own_ring_number());
		/* The recorder dates the child by this thread's latest fork. */
		report_wait_for_recorder();
	}
}

static void in_forked_child(void)
{
	process_ring = self.child_ring;
	self.ring = &no_ring;
	self.limit = 0;
	self.announced = false;
	births_forget();
	self.child_ring = NULL;
	report_unlock();
}

void report_fork_result(bool failed)
{
	if (failed && self.child_ring)
		self.child_ring->starting = 0;
	self.child_ring = NULL;
}

/* Left to the kernel, the channel would come between the plugin and QEMU's translated code, which
 * can call us directly only from within 2 GiB. */
static void *attach_out_of_the_way(int id)
{
	uintptr_t far_below = (uintptr_t)&no_ring - 64 * sizeof(struct channel);
	void *memory =
		shmat(id, (void *)far_below, SHM_RND); /* NOLINT(performance-no-int-to-ptr) */
	return (intptr_t)memory == -1 ? shmat(id, NULL, 0) : memory;
}

bool report_connect(int id, unsigned ring_index, const char *program)
{
	program_name = program;
	void *memory = attach_out_of_the_way(id);
	/* A program that outlives the recording can find the channel gone. */
	if ((intptr_t)memory == -1)
		return true;
	channel = memory;
	channel_id = id;
	if (channel->version != CHANNEL_VERSION || ring_index >= CHANNEL_RINGS ||
	    pthread_atfork(before_fork, report_unlock, in_forked_child))
		return false;
	process_ring = &channel->rings[ring_index];
	prctl(PR_SET_NAME, process_ring->program_name);
	announce(MESSAGE_PROGRAM, process_ring, 0);
	report_urgently();
	return true;
}

void report_untraced_program(const char *name, const char *reason)
{
	if (channel)
		self.exec_notice = channel_add_notice(channel, NOTICE_UNTRACED, name, reason);
}

void report_exec_failed(void)
{
	if (self.exec_notice)
		self.exec_notice->count--;
	self.exec_notice = NULL;
}

void report_blame(const char *text)
{
	if (channel)
		channel_add_notice(channel, NOTICE_BLAME, program_name, text);
}

/* Why a new QEMU could not report to the recorder, or NULL. */
static const char *obstacle_to_rejoining(void)
{
	struct shmid_ds status;
	bool is_found = !shmctl(channel_id, IPC_STAT, &status);
	if (!is_found && errno == EACCES)
		return "it runs as another user, who cannot reach the recorder's memory";
	if (!is_found || status.shm_segsz != sizeof(*channel))
		return "it is in a new IPC namespace, which lacks the recorder's memory";
	if (access(channel->qemu, X_OK) || access(channel->plugin, R_OK))
		return "QEMU or its plugin is out of reach under its root folder or its user";
	return NULL;
}

const char *report_exec(struct launch *launch)
{
	struct ring *ring = process_ring;
	const char *obstacle = obstacle_to_rejoining();
	if (obstacle)
		return obstacle;
	if (!ring || launch_wrap(launch, channel, channel_id, ring, NULL))
		return "there was no memory to trace it";
	ring->starting++;
	execve(launch->path, launch->arguments.items, launch->environment.items);
	ring->starting--;
	return errno == E2BIG ? "its arguments leave no room for QEMU's"
			      : "QEMU could not be started for it";
}
