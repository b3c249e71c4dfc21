#include "emulate/launch.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/prefix.h"
#include "base/text.h"

/* The kernel's limits. */
enum { SCRIPT_LINE_SIZE = 256, SCRIPT_DEPTH = 5 };
/* QEMU's stack for the program cannot grow, so this stands in for "unlimited". */
enum { LARGEST_STACK = 1 << 30 };

void launch_free(struct launch *launch)
{
	vec_free(&launch->arguments);
	vec_free(&launch->environment);
	arena_free(&launch->strings);
}

static bool add_copy(struct launch *launch, word_list *list, const char *word)
{
	char *copy = arena_string(&launch->strings, word);
	return copy && vec_push(list, copy);
}

/* Replaces the first argument by the words of @prefix, which it frees. */
static bool replace_first_argument(struct launch *launch, word_list *prefix, bool complete)
{
	for (size_t i = 1; complete && i < launch->arguments.count; i++)
		complete = vec_push(prefix, launch->arguments.items[i]);
	vec_free(&launch->arguments);
	launch->arguments = *prefix;
	return complete;
}

static const char *privileges_of(const char *path, const struct stat *status)
{
	if ((status->st_mode & S_ISUID) && status->st_uid != geteuid())
		return "it is set-user-ID";
	if ((status->st_mode & S_ISGID) && status->st_gid != getegid())
		return "it is set-group-ID";
	if (geteuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "it has file capabilities";
	return NULL;
}

static int read_start(struct launch *launch, char start[SCRIPT_LINE_SIZE], struct hind_error *err)
{
	struct stat status;
	if (stat(launch->path, &status) || faccessat(AT_FDCWD, launch->path, X_OK, AT_EACCESS))
		return fail_errno(err, "cannot run %s", launch->path);
	if (!S_ISREG(status.st_mode))
		return fail(err, HIND_ERR_FORMAT, "cannot run %s: it is not a file", launch->path);
	launch->obstacle = privileges_of(launch->path, &status);

	AUTO_CLOSE int fd = open(launch->path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && read(fd, start, SCRIPT_LINE_SIZE - 1) >= 0)
		return 0;
	if (!launch->obstacle)
		launch->obstacle = "its file cannot be read";
	return fail_errno(err, "cannot read %s", launch->path);
}

static int check_elf(struct launch *launch, const char *start, struct hind_error *err)
{
	const char *path = launch->path;
	Elf64_Ehdr header;
	memcpy(&header, start, sizeof(header));
	bool is_x86_64 = header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64;
	if (!is_x86_64 && !(launch->may_be_i386 && header.e_machine == EM_386)) {
		launch->obstacle = header.e_machine == EM_386 || header.e_machine == EM_X86_64
					   ? "it is a 32-bit program"
					   : "it is built for another processor";
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "cannot emulate %s: %s, and only x86-64 programs can be emulated", path,
			    launch->obstacle);
	}
	if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return fail(err, HIND_ERR_FORMAT, "cannot run %s: it is not a linked program",
			    path);
	return 0;
}

/* @line is what follows "#!": an interpreter, and at most one argument. */
static int use_interpreter(struct launch *launch, char *line, struct hind_error *err)
{
	size_t length = strcspn(line, "\n");
	while (length && strchr(" \t", line[length - 1]))
		length--;
	line[length] = '\0';
	char *interpreter = line + strspn(line, " \t");
	char *argument = interpreter + strcspn(interpreter, " \t");
	if (*argument)
		*argument++ = '\0';
	argument += strspn(argument, " \t");
	if (access(interpreter, F_OK))
		return fail_errno(err, "cannot run %s with its interpreter '%s'", launch->path,
				  interpreter);

	word_list prefix = { 0 };
	bool complete = add_copy(launch, &prefix, interpreter) &&
			(!*argument || add_copy(launch, &prefix, argument)) &&
			add_copy(launch, &prefix, launch->path);
	if (!replace_first_argument(launch, &prefix, complete))
		return fail_memory(err);
	launch->path = launch->arguments.items[0];
	return 0;
}

int launch_resolve(struct launch *launch, struct hind_error *err)
{
	const char *first_path = launch->path, *slash = strrchr(first_path, '/');
	snprintf(launch->name, sizeof(launch->name), "%s", slash ? slash + 1 : first_path);

	for (int depth = 0; depth <= SCRIPT_DEPTH; depth++) {
		char start[SCRIPT_LINE_SIZE] = "";
		TRY(read_start(launch, start, err));
		if (!memcmp(start, ELFMAG, SELFMAG))
			return check_elf(launch, start, err);
		if (memcmp(start, "#!", 2) != 0) {
			launch->obstacle = "it is neither an ELF program nor a #! script";
			return fail(
				err, HIND_ERR_FORMAT,
				"cannot run %s: it is neither an x86-64 ELF program nor a script "
				"that starts with #!",
				launch->path);
		}
		TRY(use_interpreter(launch, start + 2, err));
	}
	return fail(err, HIND_ERR_LIMIT, "cannot run %s: too many levels of #!", first_path);
}

void put_path_option(struct text *option, const char *prefix, const char *path)
{
	text_string(option, prefix);
	for (; *path; path++)
		text_repeat(option, *path, *path == ',' ? 2 : 1);
}

static bool add_plugin_option(struct launch *launch, word_list *list, const struct channel *channel,
			      int channel_id, const struct ring *ring)
{
	AUTO_TEXT struct text option = { 0 };
	put_path_option(&option, "file=", channel->plugin);
	put_path_option(&option, ",program=", launch->path);
	text_printf(&option, ",channel=%d,ring=%td,release=%u", channel_id, ring - channel->rings,
		    channel->qemu_release);
	return add_copy(launch, list, "-plugin") &&
	       add_copy(launch, list, text_terminated(&option)) && !option.failed;
}

/* QEMU by itself gives 8 MiB for an unlimited stack. */
static bool add_stack_option(struct launch *launch, word_list *list)
{
	struct rlimit limit;
	char size[24];
	if (getrlimit(RLIMIT_STACK, &limit))
		return true;
	snprintf(size, sizeof(size), "%ju",
		 (uintmax_t)(limit.rlim_cur == RLIM_INFINITY ? LARGEST_STACK : limit.rlim_cur));
	return add_copy(launch, list, "-s") && add_copy(launch, list, size);
}

bool launch_toggle_disguise(char *entry)
{
	static const char *const prefixes[] = {
		"QEMU_", "LD_", "GLIBC_", "MALLOC_", "G_", "GNUTLS_"
	};
	enum { CASE_BIT = 'a' ^ 'A' };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		const char *prefix = prefixes[i];
		if ((entry[0] & ~CASE_BIT) == prefix[0] && has_prefix(entry + 1, prefix + 1)) {
			entry[0] ^= CASE_BIT;
			return true;
		}
	}
	return false;
}

/* QEMU keeps one entry of each name, the first or the last, and none that has no '='. Returns the
 * most bytes that it drops on account of this entry, or 0. */
static size_t dropped_size(const word_list *environment, size_t index)
{
	const char *entry = environment->items[index];
	size_t length = strcspn(entry, "=");
	if (!entry[length])
		return length + 1;
	for (size_t i = 0; i < index; i++)
		if (!strncmp(entry, environment->items[i], length + 1))
			return max_u64(strlen(entry), strlen(environment->items[i])) + 1;
	return 0;
}

/* Keeps room on the program's stack, where the plugin will put the entry back. */
static bool add_stand_in(struct launch *launch, word_list *options, size_t index, size_t size)
{
	AUTO_TEXT struct text entry = { 0 };
	text_printf(&entry, "HINDTRACE_ROOM_%zu=", index);
	text_repeat(&entry, '.', size);
	return add_copy(launch, options, "-E") &&
	       add_copy(launch, options, text_terminated(&entry)) && !entry.failed;
}

static bool prepare_environment(struct launch *launch, word_list *options)
{
	word_list *environment = &launch->environment;
	for (size_t i = 0; i < environment->count; i++) {
		char *copy = arena_string(&launch->strings, environment->items[i]);
		if (!copy)
			return false;
		launch_toggle_disguise(copy);
		environment->items[i] = copy;
		size_t dropped = dropped_size(environment, i);
		if (dropped && !add_stand_in(launch, options, i, dropped))
			return false;
	}
	return vec_push(environment, NULL);
}

int launch_wrap(struct launch *launch, struct channel *channel, int channel_id, struct ring *ring,
		struct hind_error *err)
{
	const char *own_name = launch->arguments.count ? launch->arguments.items[0] : "";
	word_list prefix = { 0 };
	bool complete = add_copy(launch, &prefix, channel->qemu) &&
			add_copy(launch, &prefix, "-cpu") && add_copy(launch, &prefix, "max") &&
			add_plugin_option(launch, &prefix, channel, channel_id, ring) &&
			add_stack_option(launch, &prefix) && prepare_environment(launch, &prefix) &&
			add_copy(launch, &prefix, "-0") && add_copy(launch, &prefix, own_name) &&
			add_copy(launch, &prefix, "--") && add_copy(launch, &prefix, launch->path);
	if (!replace_first_argument(launch, &prefix, complete) ||
	    !vec_push(&launch->arguments, NULL))
		return fail_memory(err);
	launch->path = launch->arguments.items[0];
	memcpy(ring->program_name, launch->name, sizeof(launch->name));
	return 0;
}
