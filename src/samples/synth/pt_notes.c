#include "samples/synth/state.h"

static void remember_last_block(struct track *track, const struct trail *trail,
				const struct trail_event *event)
{
	if (event == trail->events.items || event->visits == event[-1].visits)
		return;
	const struct run *run = trail->visits.items[event->visits - 1].run;
	track->last_block = *run->blocks[run->count - 1];
}

static void show_last_instruction(struct synth *synth)
{
	const struct block *block = &synth->track->last_block;
	if (!block->instructions)
		return;
	synth->moment.block = block;
	synth->moment.code_ip = block_last_ip(block);
	synth->moment.code_size = block->last_length;
}

static void forget_last_instruction(struct track *track)
{
	track->last_block = (struct block){ .class = X86_PLAIN };
}

static void release_held(struct synth *synth)
{
	synth->moment.kinds |= synth->track->held.kinds;
	synth->track->held.kinds = 0;
}

static void take_branch(struct synth *synth, const struct trail_event *event)
{
	struct moment *moment = &synth->moment;
	struct track *track = synth->track;

	track->enabled = event->branch.to && !(event->branch.flags & BRANCH_TRACE_END);
	if (!track->enabled)
		pace_pause(&track->pace);
	if (event->branch.at_psb)
		return;

	track->step = IN_STEP;
	moment->kinds |= KIND_BIT(SYNTH_BRANCH);
	moment->flags = event->branch.flags;
	moment->from = event->branch.from;
	moment->to = event->branch.to;
	if (moment->from && !event->branch.by_instruction) {
		forget_last_instruction(track);
		release_held(synth);
		moment->exact_ip = true;
		moment->kinds |= synth->options.itrace.quick ? PERIODIC_KINDS : 0;
	}
	if (moment->flags & BRANCH_INTERRUPTS_TOGGLED)
		moment->kinds |= KIND_BIT(SYNTH_IFLAG);
	show_last_instruction(synth);
}

static int add_event_value(struct held_notes *held, const struct pt_packet *evd,
			   struct hind_error *err)
{
	if (held->event_values.count == 2 * (size_t)EVENT_TRACE_MOST_VALUES)
		return 0;
	if (!vec_push(&held->event_values, evd->extra) ||
	    !vec_push(&held->event_values, evd->payload))
		return fail_memory(err);
	return 0;
}

/* Some notes are given at the next address that the trace tells. */
static bool waits_for_address(const struct track *track, const struct trail_event *event)
{
	const struct pt_packet *packet = &event->note.packet;

	switch (packet->type) {
	case PT_MWAIT:
		return true;
	case PT_PWRE:
		return track->held.kinds & KIND_BIT(SYNTH_MWAIT);
	case PT_CFE:
		return track->enabled && !event->note.exact_ip;
	case PT_MODE_TSX:
		return packet->payload & PT_TSX_ABORT;
	default:
		return false;
	}
}

/* Keeps what the payload needs, and gives the kinds of sample that @packet stands for. */
static uint32_t read_note(struct track *track, const struct pt_packet *packet)
{
	switch (packet->type) {
	case PT_TIP:
		return PERIODIC_KINDS;
	case PT_PSB:
		return KIND_BIT(SYNTH_PSB);
	case PT_CBR:
		track->ratio = packet->payload;
		return KIND_BIT(SYNTH_CBR);
	case PT_MODE_TSX:
		return KIND_BIT(SYNTH_TRANSACTION);
	case PT_MODE_EXEC:
		return KIND_BIT(SYNTH_IFLAG);
	case PT_PTWRITE:
		return KIND_BIT(SYNTH_PTWRITE);
	case PT_MWAIT:
		track->held.mwait = packet->payload;
		return KIND_BIT(SYNTH_MWAIT);
	case PT_PWRE:
		track->held.pwre = packet->payload;
		return KIND_BIT(SYNTH_PWRE);
	case PT_EXSTOP:
		return KIND_BIT(SYNTH_EXSTOP);
	case PT_PWRX:
		return KIND_BIT(SYNTH_PWRX);
	case PT_CFE:
		track->held.cfe = *packet;
		return KIND_BIT(SYNTH_EVENT_TRACE);
	case PT_BEP:
		return KIND_BIT(SYNTH_PEBS);
	default:
		return 0;
	}
}

/* A PSB+ gives its own address, or none, to the CBR that it holds. */
static bool is_in_psb(const struct trail_event *event)
{
	const struct trail_event *before = event - 1;
	return event->note.packet.type == PT_PSB ||
	       (event->note.packet.type == PT_CBR && before->kind == TRAIL_NOTE &&
		before->note.packet.type == PT_PSB && before->note.offset < event->note.offset &&
		before->time == event->time && before->visits == event->visits);
}

/* perf counts the padding of buffers, but not what a later snapshot has before its first PSB. */
static uint64_t offset_in_queue(const struct synth *synth, uint64_t offset)
{
	const struct stream_extent *extent = stream_extent_at(
		&synth->recording->streams, synth->merged.decoded->chunk->stream, offset);
	return extent->queue_offset + (offset - extent->offset) - synth->track->bytes_passed_over;
}

static bool follows_a_snapshot(const struct synth *synth)
{
	const struct chunk *chunk = synth->merged.decoded->chunk;
	const struct stream *stream = chunk->stream;

	return (synth->recording->pt.is_snapshot || chunk->part.is_sampled) &&
	       stream != synth->recording->streams.list.items && stream[-1].queue == stream->queue;
}

/* perf shows a PSB that ends a gap like a start of tracing, and leaves the first after a break with
 * the offset of the one before. */
static void take_psb(struct synth *synth, const struct trail_event *event)
{
	struct track *track = synth->track;
	uint64_t ip = event->note.packet.payload;

	track->enabled = ip;
	track->psb_from = track->step == AFTER_GAP ? 0 : ip;
	track->psb_to = track->step == AFTER_GAP ? ip : 0;
	if (track->step == IN_STEP && event->ip != ip)
		track->psb_from = 0;
	if (track->step != AFTER_BREAK)
		track->psb_offset = offset_in_queue(synth, event->note.offset);
	else if (follows_a_snapshot(synth))
		track->bytes_passed_over += event->note.offset;
	if (ip || track->step == AFTER_BREAK)
		track->step = IN_STEP;
}

static void place_note(struct synth *synth, const struct trail_event *event)
{
	struct moment *moment = &synth->moment;
	struct track *track = synth->track;
	bool in_psb = is_in_psb(event);

	moment->exact_ip = event->note.exact_ip;
	moment->from = in_psb ? track->psb_from : event->ip;
	moment->to = in_psb ? track->psb_to : 0;
	if (moment->from)
		track->last_told_ip = moment->from;
	else if (!in_psb && !synth->recording->pt.has_branches)
		moment->from = track->last_told_ip;
	if (moment->exact_ip && (!in_psb || event->instructions != event[-1].instructions))
		forget_last_instruction(track);
	if (moment->exact_ip && !in_psb)
		release_held(synth);
	show_last_instruction(synth);

	moment->flags = branch_flags_of(track->last_block.class) | event->context.flags;
	uint16_t toggled = (event->context.flags ^ event[-1].context.flags) & BRANCH_INTERRUPTS_OFF;
	if (event->note.packet.type == PT_MODE_EXEC && toggled) {
		moment->flags ^= BRANCH_INTERRUPTS_OFF | BRANCH_INTERRUPTS_TOGGLED;
		track->toggling_count = track->now.instructions + 1;
	}
}

static int take_note(struct synth *synth, const struct trail_event *event, struct hind_error *err)
{
	const struct pt_packet *packet = &event->note.packet;
	struct track *track = synth->track;

	if (packet->type == PT_EVD)
		return add_event_value(&track->held, packet, err);
	if (packet->type == PT_BBP || packet->type == PT_BIP)
		return pebs_take_packet(track, packet, err);

	if (packet->type == PT_PSB)
		take_psb(synth, event);
	uint32_t kinds = read_note(track, packet);
	if (waits_for_address(track, event)) {
		track->held.kinds |= kinds;
	} else {
		synth->moment.kinds = kinds;
		place_note(synth, event);
	}
	return 0;
}

/* For a gap or a break. */
static void lose_step(struct track *track, const struct trail_event *event)
{
	track->held.kinds = 0;
	track->held.event_values.count = 0;
	pebs_forget(track);
	if (event->kind == TRAIL_BREAK) {
		track->step = AFTER_BREAK;
		track->last_told_ip = 0;
		pace_pause(&track->pace);
	} else if (event->gap.cause != GAP_OVERFLOW && event->gap.cause != GAP_BAD_PACKET) {
		track->step = AFTER_GAP;
	}
}

int notes_take_event(struct synth *synth, struct hind_error *err)
{
	const struct trail_event *event = synth->merged.event;
	struct track *track = synth->track;

	synth->moment = (struct moment){ .kinds = synth->walks ? walk_to_event(synth) : 0,
					 .tsc = synth->merged.time };
	remember_last_block(track, &synth->merged.decoded->trail, event);
	if (event->kind == TRAIL_BRANCH)
		take_branch(synth, event);
	else if (event->kind == TRAIL_NOTE)
		TRY(take_note(synth, event, err));
	else if (event->kind != TRAIL_MARK)
		lose_step(track, event);

	if (synth->moment.kinds)
		walk_settle_cycles(synth);
	return 0;
}

static size_t fill_event_trace(struct synth *synth, struct payload *payload)
{
	struct held_notes *held = &synth->track->held;
	size_t count = held->event_values.count;

	payload->word = (held->cfe.extra & EVENT_TRACE_TYPE_MASK) |
			(synth->moment.exact_ip ? EVENT_TRACE_EXACT_IP : 0) |
			(uint8_t)held->cfe.payload << EVENT_TRACE_VECTOR_SHIFT |
			count / 2 << EVENT_TRACE_COUNT_SHIFT;
	for (size_t i = 0; i < count; i++)
		payload->values[i] = held->event_values.items[i];
	held->event_values.count = 0;
	return count;
}

/* Gives the number of values. */
static size_t fill_payload(struct synth *synth, enum synth_kind kind, struct payload *payload)
{
	const struct moment *moment = &synth->moment;
	const struct track *track = synth->track;
	uint64_t *value = &payload->values[0];

	payload->word = 0;
	switch (kind) {
	case SYNTH_EVENT_TRACE:
		return fill_event_trace(synth, payload);
	case SYNTH_EXSTOP:
		payload->word = moment->exact_ip;
		return 0;
	case SYNTH_IFLAG:
		payload->word = (synth->context->flags & BRANCH_INTERRUPTS_OFF ? 0 : IFLAG_ON) |
				(moment->kinds & KIND_BIT(SYNTH_BRANCH) ? IFLAG_BY_BRANCH : 0);
		*value = moment->to;
		break;
	case SYNTH_PSB:
		*value = track->psb_offset;
		break;
	case SYNTH_CBR:
		payload->word = track->ratio | synth->nominal_ratio << CBR_NOMINAL_SHIFT;
		*value = (uint32_t)((uint8_t)track->ratio * synth->khz_per_ratio);
		break;
	case SYNTH_MWAIT:
		*value = track->held.mwait;
		break;
	case SYNTH_PWRE:
		*value = track->held.pwre;
		break;
	default:
		payload->word = kind == SYNTH_PTWRITE && moment->exact_ip;
		*value = synth->merged.event->note.packet.payload;
		break;
	}
	return 1;
}

void notes_fill_payload(struct synth *synth, enum synth_kind kind)
{
	struct perf_sample *sample = &synth->item.sample;

	sample->raw_size = payload_size(fill_payload(synth, kind, &synth->payload));
	sample->raw = (const uint8_t *)&synth->payload + offsetof(struct payload, word);
}
