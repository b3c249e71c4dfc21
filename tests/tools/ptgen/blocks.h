/* The program's code, as the blocks that QEMU translated. */
#ifndef PTGEN_BLOCKS_H
#define PTGEN_BLOCKS_H

#include <stdbool.h>

#include "flow.h"

struct guest_block {
	uint64_t ip, last_ip, end, target, ip_sum;
	const uint8_t *lengths;
	uint16_t count;
	uint8_t ending;
	bool is_handler;
};

/* Addresses within the program's own mapping are moved apart from the rest. */
void set_program_range(uint64_t start, uint64_t size);
/* Where Linux would have put what QEMU has at @address. */
uint64_t relocate(uint64_t address);

void add_block(const struct logged_block *logged);
void add_signal_handler(uint64_t address);
/* The block lives until the next is added. An unknown @id ends the program. */
const struct guest_block *block_of(uint32_t id);

uint64_t instruction_ip(const struct guest_block *block, int index);
/* Whether @next can come after @block without a signal. */
bool can_follow(const struct guest_block *block, const struct guest_block *next);

#endif
