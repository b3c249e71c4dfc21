/* Hides the differences between the versions of QEMU's plugin interface. */
#include "emulate/plugin/qemu.h"

#include <stdio.h>

#include "base/prefix.h"
#include "emulate/channel.h"

/* Version 7 took the plugin's id from the front of every callback, and added a pointer of ours at
 * the end. Earlier versions do not look at the extra argument of these functions. */
typedef void any_callback(void);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, any_callback *callback, void *data);
void qemu_plugin_register_flush_cb(uint64_t plugin, any_callback *callback, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, any_callback *callback, void *data);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, any_callback *callback, void *data);
void qemu_plugin_register_atexit_cb(uint64_t plugin, any_callback *callback, void *data);

/* Only in version 1. Never called: it tells which QEMU has loaded us. */
int qemu_plugin_n_vcpus(void) __attribute__((weak));

int qemu_plugin_version;

static char **command_line;
static struct qemu_hooks hooks;

char **qemu_words_after(const char *word)
{
	for (char **at = command_line; at && *at; at++)
		if (!strcmp(*at, word))
			return at + 1;
	return NULL;
}

unsigned qemu_release(void)
{
	static const char key[] = "release=";
	char **option = qemu_words_after("-plugin");
	const char *last = option && *option ? strrchr(*option, ',') : NULL;
	if (!last || !has_prefix(last + 1, key))
		return 0;
	return strtoul(last + 1 + strlen(key), NULL, 10);
}

/* QEMU 7.2 and 8 take no version above 1, the next ones none below 2, and 11.1 none below 7. QEMU
 * asks before it calls us or passes our arguments, and no symbol tells 11.1 from 11.0. But the C
 * library gives a constructor the command line. */
__attribute__((constructor)) static void choose_interface(int count, char **words)
{
	(void)count;
	command_line = words;
	if (qemu_plugin_n_vcpus)
		qemu_plugin_version = 1;
	else
		qemu_plugin_version = qemu_release() < QEMU_RELEASE(11, 1) ? 2 : 7;
}

bool qemu_is_usable(const struct qemu_description *qemu)
{
	if (!strcmp(qemu->target, "x86_64") && qemu->interface <= QEMU_NEWEST_INTERFACE)
		return true;
	fprintf(stderr, "hindtrace: cannot use plugin interface %d of QEMU for %s\n",
		qemu->interface, qemu->target);
	return false;
}

const char *qemu_argument(char **arguments, int count, const char *prefix)
{
	for (int i = 0; i < count; i++)
		if (has_prefix(arguments[i], prefix))
			return arguments[i] + strlen(prefix);
	return NULL;
}

static void on_translation(struct qemu_block *block)
{
	hooks.translation(block);
}

static void on_syscall(unsigned cpu, int64_t number, uint64_t first, uint64_t second,
		       uint64_t third, uint64_t fourth, uint64_t fifth, uint64_t sixth)
{
	(void)cpu;
	hooks.syscall(number, (uint64_t[]){ first, second, third, fourth, fifth, sixth });
}

static void on_syscall_return(unsigned cpu, int64_t number, int64_t result)
{
	(void)cpu;
	hooks.syscall_return(number, result);
}

static void on_translation_with_id(uint64_t plugin, struct qemu_block *block)
{
	(void)plugin;
	on_translation(block);
}

static void on_syscall_with_id(uint64_t plugin, unsigned cpu, int64_t number, uint64_t first,
			       uint64_t second, uint64_t third, uint64_t fourth, uint64_t fifth,
			       uint64_t sixth)
{
	(void)plugin;
	on_syscall(cpu, number, first, second, third, fourth, fifth, sixth);
}

static void on_syscall_return_with_id(uint64_t plugin, unsigned cpu, int64_t number, int64_t result)
{
	(void)plugin;
	on_syscall_return(cpu, number, result);
}

/* Our callbacks leave out the last arguments where they have no use for them. */
#define FOR_THIS_VERSION(callback) \
	(qemu_plugin_version < 7 ? (any_callback *)callback##_with_id : (any_callback *)(callback))

void qemu_register_hooks(uint64_t plugin, const struct qemu_hooks *given)
{
	hooks = *given;
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, FOR_THIS_VERSION(on_translation), NULL);
	qemu_plugin_register_vcpu_syscall_cb(plugin, FOR_THIS_VERSION(on_syscall), NULL);
	qemu_plugin_register_vcpu_syscall_ret_cb(plugin, FOR_THIS_VERSION(on_syscall_return), NULL);
	qemu_plugin_register_flush_cb(plugin, hooks.translations_dropped, NULL);
	qemu_plugin_register_atexit_cb(plugin, hooks.exit, NULL);
}
