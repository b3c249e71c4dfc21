/* The recorder's end of a channel. */
#ifndef TRANSLATE_CHANNEL_FILE_H
#define TRANSLATE_CHANNEL_FILE_H

#include "base/error.h"
#include "base/vec.h"
#include "translate/channel.h"

struct channel_slot {
	void *memory;			  /* NULL until it is first used */
	struct translated_thread *thread; /* whose log it is now, or NULL */
};

struct channel_file {
	int fd;
	struct channel_header *header;
	uint32_t slot_count; /* as in the header, which the program could overwrite */
	VEC(struct channel_slot) slots;
	size_t users;

	/* No call waits on many futexes and on descriptors at once, so a thread for each channel
	 * passes its bell on to an eventfd. */
	pthread_t listener;
	int bell_fd;
	bool has_listener;
	_Atomic bool is_closing;
};

/* Takes over the empty file in memory that opens as @path. It has one user. */
int channel_file_open(const char *path, int bell_fd, struct hind_error *err,
		      struct channel_file **out);
/* The last user closes it, which has any process that is still translated leave. Accepts NULL. */
void channel_file_release(struct channel_file *file);

/* NULL if there is no such slot, or no memory. */
struct channel_slot *channel_file_slot(struct channel_file *file, uint32_t number);
/* Lets another thread or process claim the slot. A log is free of entries by now. */
void channel_file_free_log(struct channel_file *file, uint32_t number);
void channel_file_free_messages(struct channel_file *file, uint32_t number);

void wake_futex(_Atomic uint32_t *word);

#endif
