/* The part of QEMU's plugin interface that we use. Distributions do not all ship its header.
 * It is the same in interface versions 1 (QEMU 7.2 and 8) to 7 (QEMU 11.1), except for the
 * callbacks behind qemu_register_hooks(). */
#ifndef EMULATE_PLUGIN_QEMU_H
#define EMULATE_PLUGIN_QEMU_H

#include "base/core.h"

#define EXPORTED __attribute__((visibility("default")))

enum { QEMU_NEWEST_INTERFACE = 7 };
enum { QEMU_CALLBACK_USES_NO_REGISTERS, QEMU_CALLBACK_READS_REGISTERS };

struct qemu_block;
struct qemu_instruction;

struct qemu_description {
	const char *target;
	int oldest_interface, interface;
};

typedef void qemu_block_callback(unsigned cpu, void *data);

extern EXPORTED int qemu_plugin_version;
EXPORTED int qemu_plugin_install(uint64_t plugin, const struct qemu_description *qemu, int count,
				 char **arguments);

void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, qemu_block_callback *callback,
					  int flags, void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_instruction *instruction);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_instruction *instruction);
void *qemu_plugin_insn_haddr(const struct qemu_instruction *instruction);

/* QEMU 10.0 declares this but does not have it. */
uint64_t qemu_plugin_start_code(void) __attribute__((weak));

struct qemu_hooks {
	void (*translation)(struct qemu_block *block);
	void (*translations_dropped)(void);
	void (*syscall)(int64_t number, const uint64_t arguments[6]);
	void (*syscall_return)(int64_t number, int64_t result);
	void (*exit)(void);
};

void qemu_register_hooks(uint64_t plugin, const struct qemu_hooks *given);

/* If it is not, says why on standard error. */
bool qemu_is_usable(const struct qemu_description *qemu);
/* What follows @prefix in one of the plugin's @arguments, or NULL. */
const char *qemu_argument(char **arguments, int count, const char *prefix);
/* What follows @word on QEMU's command line, up to a NULL. NULL if @word is not there. */
char **qemu_words_after(const char *word);
/* As `qemu_release` in struct channel. */
unsigned qemu_release(void);

#endif
