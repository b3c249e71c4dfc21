#include "blocks.h"

#include <err.h>

#include "buffer.h"

static struct byte_buffer blocks, handlers;
static uint64_t program_start, program_end;

void set_program_range(uint64_t start, uint64_t size)
{
	program_start = start;
	program_end = start + size;
}

/* QEMU packs everything just above 256 GiB, but the distances decide how addresses compress. */
uint64_t relocate(uint64_t address)
{
	const uint64_t base = 0x4000000000, size = 0x8000000000;
	const uint64_t program_base = 0x55d4c1a37000, library_base = 0x7f3a9be4d000;
	bool in_program = address >= program_start && address <= program_end;

	if (address - base >= size)
		return address;
	return address - base + (in_program ? program_base : library_base);
}

static bool is_handler(uint64_t ip)
{
	for (size_t i = 0; i < ITEM_COUNT(handlers, uint64_t); i++)
		if (ITEMS(handlers, uint64_t)[i] == ip)
			return true;
	return false;
}

void add_block(const struct logged_block *logged)
{
	uint64_t ip = relocate(logged->ip);
	struct guest_block block = {
		.ip = ip,
		.end = ip,
		.target = relocate(logged->target),
		.lengths = logged->lengths,
		.count = logged->count,
		.ending = logged->ending,
		.is_handler = is_handler(ip),
	};

	for (int i = 0; i < block.count; i++) {
		block.last_ip = block.end;
		block.ip_sum += block.last_ip;
		block.end += block.lengths[i];
	}
	append(&blocks, &block, sizeof(block));
}

void add_signal_handler(uint64_t address)
{
	struct guest_block *known = ITEMS(blocks, struct guest_block);
	uint64_t ip = relocate(address);

	if (is_handler(ip))
		return;
	PUT_64(&handlers, ip);
	for (size_t i = 0; i < ITEM_COUNT(blocks, struct guest_block); i++)
		known[i].is_handler |= known[i].ip == ip;
}

const struct guest_block *block_of(uint32_t id)
{
	if (id * sizeof(struct guest_block) >= blocks.size)
		errx(1, "the flow log is damaged");
	return &ITEMS(blocks, struct guest_block)[id];
}

uint64_t instruction_ip(const struct guest_block *block, int index)
{
	uint64_t ip = block->ip;

	while (index--)
		ip += block->lengths[index];
	return ip;
}

bool can_follow(const struct guest_block *block, const struct guest_block *next)
{
	switch (block->ending) {
	case ENDS_PLAINLY:
	case ENDS_IN_REP:
		return next->ip == block->end;
	case ENDS_IN_CONDITIONAL:
		return next->ip == block->end || next->ip == block->target;
	case ENDS_IN_JUMP:
	case ENDS_IN_CALL:
		return next->ip == block->target;
	case ENDS_IN_KERNEL:
		return true;
	default:
		return !next->is_handler;
	}
}
