/* Turns an exec of a program into an exec of QEMU. The recorder uses it for the first program, and
 * the plugin for each later one. */
#ifndef EMULATE_LAUNCH_H
#define EMULATE_LAUNCH_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "emulate/channel.h"

typedef VEC(char *) word_list;

/* Strings are borrowed, or are in `strings`. Neither list ends with NULL until launch_wrap(). */
struct launch {
	const char *path;
	word_list arguments, environment;
	char name[TASK_NAME_SIZE]; /* as the kernel would name the process */
	const char *obstacle;	   /* why QEMU cannot run it as the kernel would, or NULL */
	bool may_be_i386;
	struct arena strings;
};

void launch_free(struct launch *launch);

/* Follows #! lines as the kernel does, until `path` is an x86-64 ELF file. A failure sets
 * `obstacle` if the kernel might still run the file. A success sets it if the file
 * has privileges. */
int launch_resolve(struct launch *launch, struct hind_error *err);

/* Makes it a launch of QEMU, whose plugin will report through @ring. */
int launch_wrap(struct launch *launch, struct channel *channel, int channel_id, struct ring *ring,
		struct hind_error *err);

/* Appends @prefix and @path to an option of QEMU's, in which a comma has to be doubled. */
void put_path_option(struct text *option, const char *prefix, const char *path);

/* QEMU and its libraries would obey some of the program's variables. So QEMU gets those with the
 * case of their first letter changed, and the plugin changes it back. Returns whether @entry is
 * one. */
bool launch_toggle_disguise(char *entry);

#endif
