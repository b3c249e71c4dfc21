#include "translate/channel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* The header, the process and one thread. */
enum { FEWEST_SLOTS = 3, LISTENER_STACK_SIZE = 256 << 10 };

void wake_futex(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void *listen_for_bell(void *argument)
{
	struct channel_file *file = argument;
	for (uint32_t heard = 0; !file->is_closing;) {
		syscall(SYS_futex, &file->header->bell, FUTEX_WAIT, heard, NULL, NULL, 0);
		heard = file->header->bell;
		eventfd_write(file->bell_fd, 1);
	}
	return NULL;
}

/* These two give 0 or an errno value. */

static int start_listener(struct channel_file *file)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, LISTENER_STACK_SIZE);
	int error = pthread_create(&file->listener, &attributes, listen_for_bell, file);
	pthread_attr_destroy(&attributes);
	file->has_listener = !error;
	return error;
}

static int hold_for_life(pthread_mutex_t *life)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	int error = pthread_mutex_init(life, &attributes);
	pthread_mutexattr_destroy(&attributes);
	return error ? error : pthread_mutex_lock(life);
}

static void *map_slot(const struct channel_file *file, uint32_t number, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd,
			    (off_t)number * SLOT_SIZE);
	return memory == MAP_FAILED ? NULL : memory;
}

static int set_up(struct channel_file *file, const char *path, struct hind_error *err)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };
	getrlimit(RLIMIT_FSIZE, &limit);
	file->slot_count = min_u64(MOST_SLOTS, limit.rlim_cur / SLOT_SIZE);
	if (file->slot_count < FEWEST_SLOTS)
		return fail(err, HIND_ERR_LIMIT,
			    "the limit on the size of files (ulimit -f) is under the %d MiB that "
			    "its shared memory needs",
			    FEWEST_SLOTS * SLOT_SIZE >> 20);

	file->fd = open(path, O_RDWR | O_CLOEXEC);
	if (file->fd >= 0 && !ftruncate(file->fd, (off_t)file->slot_count * SLOT_SIZE))
		file->header = map_slot(file, HEADER_SLOT, sizeof(*file->header));
	if (!file->header || (errno = hold_for_life(&file->header->recorder_life)) ||
	    (errno = start_listener(file)))
		return fail_errno(err, "no memory can be shared with it");
	file->header->recorder_pid = getpid();
	file->header->slot_count = file->slot_count;
	file->header->slot_in_use[FIRST_PROCESS_SLOT] = true;
	return 0;
}

int channel_file_open(const char *path, int bell_fd, struct hind_error *err,
		      struct channel_file **out)
{
	struct channel_file *file = malloc(sizeof(*file));
	if (!file)
		return fail_memory(err);
	*file = (struct channel_file){ .fd = -1, .users = 1, .bell_fd = bell_fd };
	int status = set_up(file, path, err);
	if (status)
		channel_file_release(file);
	else
		*out = file;
	return status;
}

void channel_file_release(struct channel_file *file)
{
	if (!file || --file->users)
		return;
	if (file->has_listener) {
		file->is_closing = true;
		file->header->bell++;
		wake_futex(&file->header->bell);
		pthread_join(file->listener, NULL);
	}
	if (file->header) {
		pthread_mutex_unlock(&file->header->recorder_life);
		munmap(file->header, sizeof(*file->header));
	}
	vec_for_each(slot, &file->slots)
		if (slot->memory)
			munmap(slot->memory, SLOT_SIZE);
	vec_free(&file->slots);
	close_at_scope_end(&file->fd);
	free(file);
}

struct channel_slot *channel_file_slot(struct channel_file *file, uint32_t number)
{
	if (number == HEADER_SLOT || number >= file->slot_count ||
	    !vec_extend_to(&file->slots, number + 1))
		return NULL;
	struct channel_slot *slot = &file->slots.items[number];
	if (!slot->memory)
		slot->memory = map_slot(file, number, SLOT_SIZE);
	return slot->memory ? slot : NULL;
}

/* Its pages are kept, so the next thread need not prepare them. */
void channel_file_free_log(struct channel_file *file, uint32_t number)
{
	struct thread_slot *slot = file->slots.items[number].memory;
	slot->head = 0;
	slot->tail = 0;
	slot->thread_waits = 0;
	slot->has_ended = false;
	file->slots.items[number].thread = NULL;
	file->header->slot_in_use[number] = false;
}

void channel_file_free_messages(struct channel_file *file, uint32_t number)
{
	memset(file->slots.items[number].memory, 0, CODE_PAGE_SIZE);
	file->header->slot_in_use[number] = false;
}
