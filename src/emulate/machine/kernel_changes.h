/* Tells decoders how the kernel's code changes during the trace: passes the kernel's own records
 * on, and adds those for BPF programs, for new modules, and for code that no record tells of. */
#ifndef EMULATE_MACHINE_KERNEL_CHANGES_H
#define EMULATE_MACHINE_KERNEL_CHANGES_H

#include "emulate/machine/kernel_code.h"
#include "emulate/triggers.h"

/* Set `writer`, `trigger`, which may be NULL, and the bounds in `code`. */
struct kernel_changes {
	struct perf_writer *writer;
	const char *trigger;
	struct kernel_code code;
	trigger_addresses triggers;
	bool has_found_trigger;
	struct perf_origin named_at; /* of the last name, whose code follows */
};

void kernel_changes_free(struct kernel_changes *changes);

/* Takes a KSYMBOL or a TEXT_POKE, and writes what is needed. */
int kernel_changes_see_record(struct kernel_changes *changes, const struct perf_record *record,
			      struct hind_error *err);
int kernel_changes_add_function(struct kernel_changes *changes, const struct perf_origin *now,
				const struct perf_ksymbol *function, struct hind_error *err);
/* Of the last function or BPF program. */
int kernel_changes_add_code(struct kernel_changes *changes, uint64_t address, struct span code,
			    struct hind_error *err);
/* For bytes that are about to run. Gives 1 if that took a record, which has to apply before. */
int kernel_changes_check(struct kernel_changes *changes, const struct perf_origin *now,
			 uint64_t address, struct span code, struct hind_error *err);
MUST_USE bool kernel_changes_add_trigger(struct kernel_changes *changes, uint64_t address);

#endif
