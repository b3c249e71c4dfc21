/* The kernel's code as a decoder will have it: each page as it was first seen, which goes into the
 * kcore, with the changes that records tell of. Each new block is compared with that, so code that
 * the kernel writes without a record decodes too. */
#ifndef EMULATE_MACHINE_KERNEL_CODE_H
#define EMULATE_MACHINE_KERNEL_CODE_H

#include "base/table.h"
#include "image/path.h"
#include "perfdata/record.h"
#include "record/software/sizes.h"

/* Set the bounds of the text. */
struct kernel_code {
	uint64_t text_start, text_end;
	struct table pages;
	VEC(struct named_code) named;
};

void kernel_code_free(struct kernel_code *code);

/* These two give false when out of memory. */
MUST_USE bool kernel_code_add_page(struct kernel_code *code, uint64_t address,
				   const uint8_t *bytes);
/* Code that a KSYMBOL names. It has no bytes until they are changed. */
MUST_USE bool kernel_code_add_named(struct kernel_code *code, const struct perf_ksymbol *symbol);
/* Drops some such code in this range, and gives its address and length. False if there is none. */
bool kernel_code_drop_named(struct kernel_code *code, uint64_t address, uint32_t size,
			    struct perf_ksymbol *dropped);
/* The kernel gives a BPF trampoline the size of a page, even if it shares that with other BPF code.
 * The first gives the length of @symbol up to such code. The second ends a trampoline that reaches
 * over @address there, and gives what is left of it, or else false. */
uint32_t kernel_code_own_length(const struct kernel_code *code, const struct perf_ksymbol *symbol);
bool kernel_code_cut_trampoline(struct kernel_code *code, uint64_t address,
				struct perf_ksymbol *rest, const uint8_t **bytes);

/* Whether a decoder will have any code at @address, and so can be told of a change there. */
bool kernel_code_covers(const struct kernel_code *code, uint64_t address);
/* Follows such a change. Gives 1 if the bytes were different, else 0, or -1 when out of memory. */
int kernel_code_change(struct kernel_code *code, uint64_t address, const uint8_t *bytes,
		       size_t size);
/* The same for bytes that are about to run. */
int kernel_code_run(struct kernel_code *code, uint64_t address, const uint8_t *bytes, size_t size);

int kernel_code_save(const struct kernel_code *code, struct path path, struct hind_error *err);

#endif
