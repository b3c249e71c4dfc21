/* Without the code, all that is known of the flow is the addresses that packets carry. */
#include "pt/flow_state.h"

void flow_emit_arrival(struct pt_flow *flow, uint64_t ip)
{
	flow->ip = ip;
	flow_emit_note(flow, &(struct pt_packet){ .type = PT_TIP }, true);
}

void flow_quick_psb(struct pt_flow *flow)
{
	if (flow->psb.ip) {
		flow_set_enabled(flow, true);
		flow_emit_arrival(flow, flow->psb.ip);
	}
	if (flow->wants.quick > 1)
		flow->sync = SYNC_NEEDS_PSB;
}

static void begin_at(struct pt_flow *flow, uint64_t ip)
{
	flow->sync = SYNC_FOLLOWING;
	flow->overflowed = false;
	flow->interruption = 0;
	flow_set_enabled(flow, true);
	flow_emit_branch(flow, 0, ip, BRANCH_TAKEN | BRANCH_TRACE_BEGIN, false);
	flow_emit_arrival(flow, ip);
}

static void reach_fup(struct pt_flow *flow, uint64_t ip)
{
	flow->ip = ip;
	uint16_t interruption = flow_emit_pending_notes(flow);

	if (interruption && flow->enabled)
		flow->interruption = interruption;
	else if (interruption && flow->overflowed)
		begin_at(flow, ip);
	else
		flow_emit_arrival(flow, ip);
}

void flow_quick_packet(struct pt_flow *flow, const struct pt_packet *packet, uint64_t ip)
{
	if (packet->type == PT_TIP_PGD) {
		flow_set_enabled(flow, false);
		if (ip)
			flow_emit_branch(flow, 0, ip,
					 BRANCH_TAKEN | BRANCH_TRACE_BEGIN | BRANCH_TRACE_END,
					 false);
		return;
	}
	if (!ip)
		return;

	if (packet->type == PT_TIP_PGE || flow->sync != SYNC_FOLLOWING) {
		begin_at(flow, ip);
	} else if (packet->type == PT_FUP) {
		reach_fup(flow, ip);
	} else {
		flow_apply_interrupt_flag(flow);
		flow_emit_arrival(flow, ip);
	}
}
