/* The inside of a flow, shared by the files that make it up:
 *   flow.c         windows, and the choice between the two paths
 *   flow_fast.c    the tuned path, for the common packets
 *   flow_packets.c the plain path: what each packet means
 *   flow_walk.c    the plain path: walking code
 *   flow_quick.c   what addresses mean when no code is followed
 *   flow_errata.c  what some processors get wrong
 *   flow_pause.c   the pauses of a translated recording
 *   flow_switch.c  the thread, from the kernel's own switches
 *   flow_events.c  events, and the thread and mappings that they happen under */
#ifndef PT_FLOW_STATE_H
#define PT_FLOW_STATE_H

#include "pt/flow.h"
#include "pt/note.h"
#include "pt/pause.h"

enum flow_sync {
	SYNC_NEEDS_PSB,
	SYNC_NEEDS_IP,
	SYNC_FOLLOWING,
};

/* A processor remembers 64 calls, so the older half can be dropped when the stack is full. */
enum { RETURN_STACK_SIZE = 256, MOST_PENDING_NOTES = 8 };

/* How far a look ahead can always see. */
enum { FLOW_LOOKAHEAD = 1 << 10 };

struct return_stack {
	/* Handles in the current graph. [0] stays 0, and a memo writes a little past the top. */
	uint32_t blocks[1 + RETURN_STACK_SIZE + 2 * MEMO_MOST_CALLS];
	uint32_t depth;
	/* The same by address, while the flow has no graph. */
	uint64_t ips[1 + RETURN_STACK_SIZE + MEMO_MOST_CALLS];
	uint8_t modes[1 + RETURN_STACK_SIZE + MEMO_MOST_CALLS];
};

struct pt_flow {
	const struct pt_setup *setup;
	const struct system *system;
	struct trail_wants wants;
	struct stream_part chunk;
	size_t long_trail; /* in visits */
	bool started, finished;
	bool looks_ahead, met_switch; /* this is a copy that looks for __switch_to */

	/* Valid while a trail is made. */
	struct pt_graph *graph;
	struct pt_view view;
	struct trail *trail;
	struct pt_window window;
	uint64_t limit; /* the packets that start before it are for this trail */
	bool out_of_memory;

	uint64_t offset;    /* of the next packet */
	uint64_t after_cyc; /* the offset after the last CYC, and any padding so far */
	uint64_t last_ip;   /* what IP packets are relative to */
	bool knows_last_ip;
	uint8_t item_size; /* for pt_packet_parse() */

	enum flow_sync sync;
	bool enabled;		    /* packets are being sent for branches */
	bool overflowed;	    /* and have not resumed */
	bool muted;		    /* the chunk before this one has given these events */
	bool in_guest, skips_guest; /* the second once its gap is given */
	bool toggles_interrupts;    /* the next branch or FUP does, by the last MODE.Exec */
	uint64_t ip;
	enum code_mode mode, next_mode;
	uint64_t outcomes; /* of a TNT, still to be used; under a stop bit */
	struct return_stack returns;

	struct {
		bool open;
		uint64_t offset, ip;
		struct pt_packet new_ratio; /* a CBR to tell of at the end, unless its size is 0 */
	} psb;
	/* What the next FUP gives the address of. With nothing here, that is an interrupt. */
	struct pt_packet pending_notes[MOST_PENDING_NOTES];
	unsigned pending_count;
	uint16_t interruption; /* the flags of the branch that a FUP has started, or 0 */
	bool went_to_zero;     /* by the last packet's branch, where `ip` has stayed */
	uint64_t resume_ip;    /* in a pause that has moved to the start of its block: that; or 0 */

	struct stack_switch stack_switch; /* as much of it as has been read */

	struct pt_clock clock;
	uint64_t time, cycles; /* of the last visit or event */
	uint64_t listed_time;  /* the same, as a trail of bare runs has it */
	uint64_t instructions, branches;
	uint64_t instructions_when_timed; /* at the last timing packet */

	struct trail_context context;
	uint64_t context_time;	/* the tick for which it was looked up */
	uint64_t context_until; /* the tick at which to look again */
	uint64_t slice_time;	/* a perf time at which the records have this thread on the CPU */
};

static inline const uint8_t *flow_ahead(const struct pt_flow *flow)
{
	return flow->window.bytes + (flow->offset - flow->window.offset);
}

static inline size_t flow_ahead_size(const struct pt_flow *flow)
{
	return flow->window.size - (flow->offset - flow->window.offset);
}

/* The address that blocks have for @ip. The flow's own may be of either kind between walks. */
static inline uint64_t flow_block_address(const struct pt_flow *flow, uint64_t ip)
{
	if (flow->view.common && ip)
		pt_graph_mapping(flow->graph, &flow->view, &ip);
	return ip;
}

/* What follows has the time of the packet just read. */
static inline void flow_take_time(struct pt_flow *flow)
{
	flow->time = flow->clock.now;
	flow->cycles = flow->clock.cycles;
}

static inline bool flow_follows_code(const struct pt_flow *flow)
{
	return flow->setup->traits.has_branches && !flow->wants.quick;
}

static inline bool flow_follows_switches(const struct pt_flow *flow)
{
	return flow->setup->switch_ip && flow->chunk.cpu >= 0 && flow_follows_code(flow);
}

static inline bool flow_keeps_stamps(const struct pt_flow *flow)
{
	return flow->wants.stacks && flow->setup->traits.stamps_at_calls;
}

static inline bool flow_context_is_stale(const struct pt_flow *flow)
{
	return flow->clock.coarse >= flow->context_until;
}

void flow_keep_timing(struct pt_flow *flow, bool counts_cycles);

/* A timing packet has come after this many instructions. */
static inline void flow_timed_at(struct pt_flow *flow, uint64_t instructions)
{
	flow->instructions_when_timed = instructions;
	if (UNLIKELY(flow->wants.timings))
		flow_keep_timing(flow, true);
}

/* Decodes each of @count flows up to its limit. They have one graph, and want the same. */
void flows_run_fast(struct pt_flow *const *flows, size_t count);

/* Goes on by the plain path until the tuned one can take over, which is then for the packets that
 * start before *@fast_limit. False at the end of the trail. */
bool flow_reach_fast_path(struct pt_flow *flow, uint64_t *fast_limit);
/* Does what the tuned path could not, which started at offset @start. */
void flow_finish_fast_path(struct pt_flow *flow, uint64_t start);

/* Reads one packet and does what it says. */
void flow_read_packet(struct pt_flow *flow);
/* Runs only the clock, up to @end. */
void flow_warm_clock(struct pt_flow *flow, uint64_t end);
/* Reads the TIP that the processor held back behind a TNT. False if there is none. */
bool flow_read_deferred_tip(struct pt_flow *flow, uint64_t *ip);
bool flow_overflows_next(const struct pt_flow *flow);
/* Emits the PTWRITE that the next 64 outcomes spell, if nothing interrupts them. */
void flow_emit_emulated_ptwrite(struct pt_flow *flow);
/* Emits the notes that waited for the FUP at `ip`. Gives the flags of the branch that it starts,
 * or 0. */
uint16_t flow_emit_pending_notes(struct pt_flow *flow);

/* For a TNT, TIP or FUP outside a PSB+ when no code is followed. @ip is 0 if it has none. */
void flow_quick_packet(struct pt_flow *flow, const struct pt_packet *packet, uint64_t ip);
void flow_emit_arrival(struct pt_flow *flow, uint64_t ip);
/* For the end of a PSB+, after its note. */
void flow_quick_psb(struct pt_flow *flow);

/* Replaces @packet, which is the next one, if the processor garbled it. */
void flow_mend_packet(const struct pt_flow *flow, struct pt_packet *packet);
/* Whether @packet, a branch, may come straight after an overflow. */
bool flow_overflow_lacks_fup(const struct pt_flow *flow, const struct pt_packet *packet);
/* These are about the FUP just read. The last says that the flow is really at its address. */
bool flow_fup_is_stray(const struct pt_flow *flow);
bool flow_fup_is_of_vm_entry(struct pt_flow *flow);
bool flow_branch_was_wrong(struct pt_flow *flow, uint64_t fup);

/* Whether the FUP just read starts a pause that may move from @ip to the start of its block. */
bool flow_pause_can_move(const struct pt_flow *flow, uint64_t ip);
/* The flow is at the start of that block. Whether the trace may next stop between there and @ip. A
 * recursion of direct calls gets there, and would seem not to have moved. */
bool flow_pause_comes_round(const struct pt_flow *flow, uint64_t ip);
/* For the TIP.PGD just read, which has these branch flags. Gives the `pause` of its event. */
uint32_t flow_keep_pause(struct pt_flow *flow, uint16_t flags);

/* For an MNT packet outside a pause. */
void flow_note_stack_switch(struct pt_flow *flow, uint64_t payload);

/* These need flow_follows_switches(), and take perf times. */
const struct thread *flow_thread_by_switches(struct pt_flow *flow, uint64_t time, uint64_t *until);
/* For a trace that starts at @ip. */
void flow_find_slice(struct pt_flow *flow, uint64_t ip, uint64_t time);
/* False if the switch that the flow has come to has no record. */
bool flow_take_next_slice(struct pt_flow *flow);

/* Each of these walks from `ip`, and reports a gap if the code does not fit. */
void flow_walk_outcomes(struct pt_flow *flow);
/* To the branch that a TIP or TIP.PGD stands for. @target is 0 if the packet has no address. */
void flow_walk_to_branch(struct pt_flow *flow, uint64_t target, bool ends_trace);
/* To just after the next `mov` to CR3, but not past a branch that needs a packet. */
void flow_walk_past_cr3_write(struct pt_flow *flow);
/* To just before the instruction at @ip. False after a gap. */
bool flow_walk_to_ip(struct pt_flow *flow, uint64_t ip);
/* The same, but only to the start of the block that has it. */
bool flow_walk_to_block(struct pt_flow *flow, uint64_t ip);

void return_stack_make_room(struct return_stack *returns);

/* Appends an event with the flow's place, time and context. The result is never NULL. */
struct trail_event *flow_emit(struct pt_flow *flow, enum trail_event_kind kind);
/* Emits the branch and goes to @to, unless that is 0. */
void flow_emit_branch(struct pt_flow *flow, uint64_t from, uint64_t to, uint16_t flags,
		      bool by_instruction);
/* Emits the gap, and drops what cannot be trusted after it. */
void flow_emit_gap(struct pt_flow *flow, enum gap_cause cause);
void flow_emit_note(struct pt_flow *flow, const struct pt_packet *packet, bool exact_ip);

/* Looks up the mappings at the current time, and with @may_switch the thread too. */
void flow_update_context(struct pt_flow *flow, bool may_switch);
/* Takes the mappings that hold at the later time @tsc, for the next event. */
void flow_take_context_at(struct pt_flow *flow, uint64_t tsc);
/* For the first instruction of __switch_to. */
void flow_switch_thread(struct pt_flow *flow);
void flow_set_enabled(struct pt_flow *flow, bool enabled);
/* Makes the mode of the last MODE.Exec the current one. */
void flow_apply_mode(struct pt_flow *flow);
/* The same for its interrupt flag. */
void flow_apply_interrupt_flag(struct pt_flow *flow);

/* Turns the return stack into addresses, and back into blocks of the current graph and space. */
void flow_save_returns(struct pt_flow *flow);
void flow_restore_returns(struct pt_flow *flow);

#endif
