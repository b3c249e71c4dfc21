/* Each of these is true only on a processor with its erratum. See pt/errata.h. */
#include "pt/flow_peek.h"

enum { LONGEST_SILENT_PATH = 256 }; /* in blocks */

static bool has(const struct pt_flow *flow, enum pt_erratum erratum)
{
	return flow->setup->errata & erratum;
}

static bool overflow_is_inside_cyc(const struct pt_flow *flow, const struct pt_packet *packet)
{
	return has(flow, ERRATUM_SKD007) && packet->type == PT_CYC && packet->size == 2 &&
	       flow_ahead_size(flow) > 2 && load_u16(flow_ahead(flow) + 1) == PT_OVF_WORD;
}

/* Only one that has a reserved bit set can be told from a good one. */
static bool tma_is_corrupt(const struct pt_flow *flow, const struct pt_packet *packet)
{
	const uint8_t *bytes = flow_ahead(flow);
	return has(flow, ERRATUM_SKZ84) && packet->type == PT_TMA &&
	       flow_ahead_size(flow) > packet->size && (bytes[4] || bytes[6] > 1);
}

void flow_mend_packet(const struct pt_flow *flow, struct pt_packet *packet)
{
	if (overflow_is_inside_cyc(flow, packet))
		*packet = (struct pt_packet){ .type = PT_PAD, .size = 1 };
	else if (tma_is_corrupt(flow, packet))
		*packet = (struct pt_packet){ .type = PT_PAD, .size = packet->size + 1 };
}

bool flow_overflow_lacks_fup(const struct pt_flow *flow, const struct pt_packet *packet)
{
	return flow->overflowed && (has(flow, ERRATUM_SKD010) ||
				    (has(flow, ERRATUM_APL11) && packet->type == PT_TIP_PGD));
}

bool flow_fup_is_stray(const struct pt_flow *flow)
{
	if (!flow->overflowed || !has(flow, ERRATUM_APL12))
		return false;
	struct peek peek = start_peek(flow);
	uint8_t next = peek_on_past_status(&peek).type;
	return next == PT_TIP_PGE ||
	       (next == PT_PSB && peek_on_past_status(&peek).type == PT_PSBEND);
}

static const struct block *decoded_block(struct pt_flow *flow, uint64_t ip)
{
	struct block *block = pt_graph_block(flow->graph, &flow->view, ip);
	if (block)
		pt_graph_decode(flow->graph, block);
	return block && block->instructions ? block : NULL;
}

bool flow_fup_is_of_vm_entry(struct pt_flow *flow)
{
	if (!has(flow, ERRATUM_SKD022) || peek_past_status(flow).type != PT_TIP_PGD)
		return false;
	const struct block *block = decoded_block(flow, flow->ip);
	return block && block->instructions == 1 && block->class == INSN_VM_ENTRY;
}

static bool reaches_without_packet(struct pt_flow *flow, uint64_t goal)
{
	uint64_t ip = flow_block_address(flow, flow->ip);

	for (int i = 0; i < LONGEST_SILENT_PATH && ip != goal; i++) {
		const struct block *block = decoded_block(flow, ip);
		if (!block)
			return false;
		if (goal > ip && goal <= block_last_ip(block))
			return true;
		if (block->class == INSN_CONDITIONAL || insn_is_indirect(block->class))
			return false;
		ip = block->class == INSN_PLAIN ? block_end(block) : block_target(block);
	}
	return true;
}

bool flow_branch_was_wrong(struct pt_flow *flow, uint64_t fup)
{
	const struct pt_packet *note = &flow->pending_notes[0];
	return has(flow, ERRATUM_BDM64) && flow->pending_count && note->type == PT_MODE_TSX &&
	       (note->payload & PT_TSX_ABORT) &&
	       !reaches_without_packet(flow, flow_block_address(flow, fup));
}
