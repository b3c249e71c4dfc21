/* What a block of QEMU's is to the recorder. */
#ifndef EMULATE_PLUGIN_BLOCKS_H
#define EMULATE_PLUGIN_BLOCKS_H

#include "arch/instruction.h"
#include "emulate/channel.h"
#include "emulate/plugin/qemu.h"

/* @code holds the bytes of all its instructions, of which there is at least one. */
struct guest_block describe_block(const struct qemu_block *translation, const uint8_t *code,
				  enum code_mode mode);

#endif
