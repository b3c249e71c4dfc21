#include "pt/note.h"
#include "samples/synth/state.h"

static void remember_last_block(struct queue_state *queue, const struct trail *trail,
				const struct trail_event *event)
{
	if (event == trail->events.items || event->visits == event[-1].visits)
		return;
	/* Workers may be writing its other members. */
	const struct block *block = trail_block_before(trail, event);
	queue->last_block = (struct block){ .ip = block->ip,
					    .mapping = block->mapping,
					    .displacement = block->displacement,
					    .size = block->size,
					    .instructions = block->instructions,
					    .last_length = block->last_length,
					    .class = block->class,
					    .mode = block->mode };
}

static void show_last_instruction(struct synth *synth)
{
	const struct block *block = &synth->queue->last_block;
	if (!block->instructions)
		return;
	synth->point.block = block;
	synth->point.code_ip = block_last_ip(block);
	synth->point.code_size = block->last_length;
}

static void forget_last_instruction(struct queue_state *queue)
{
	queue->last_block = (struct block){ .class = INSN_PLAIN };
}

static void release_held(struct synth *synth)
{
	synth->point.kinds |= synth->queue->held.kinds;
	synth->queue->held.kinds = 0;
}

static void take_branch(struct synth *synth, const struct trail_event *event)
{
	struct sample_point *point = &synth->point;
	struct queue_state *queue = synth->queue;

	queue->enabled = event->branch.to && !(event->branch.flags & BRANCH_TRACE_END);
	if (!queue->enabled)
		period_pause(&queue->sampling);
	if (event->branch.at_psb)
		return;

	queue->step = IN_STEP;
	point->kinds |= KIND_BIT(SYNTH_BRANCH);
	point->flags = event->branch.flags;
	point->from = event->branch.from;
	point->to = event->branch.to;
	if (point->from && !event->branch.by_instruction) {
		forget_last_instruction(queue);
		release_held(synth);
		point->exact_ip = true;
		point->kinds |= synth->options.itrace.quick ? PERIODIC_KINDS : 0;
	}
	if (point->flags & BRANCH_INTERRUPTS_TOGGLED)
		point->kinds |= KIND_BIT(SYNTH_IFLAG);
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
static bool waits_for_address(const struct queue_state *queue, const struct trail_event *event)
{
	struct pt_packet note = pt_note(event), *packet = &note;

	switch (packet->type) {
	case PT_MWAIT:
		return true;
	case PT_PWRE:
		return queue->held.kinds & KIND_BIT(SYNTH_MWAIT);
	case PT_CFE:
		return queue->enabled && !event->note.exact_ip;
	case PT_MODE_TSX:
		return packet->payload & PT_TSX_ABORT;
	default:
		return false;
	}
}

/* Keeps what the payload needs, and gives the kinds of sample that @packet stands for. */
static uint32_t read_note(struct queue_state *queue, const struct pt_packet *packet)
{
	switch (packet->type) {
	case PT_TIP:
		return PERIODIC_KINDS;
	case PT_PSB:
		return KIND_BIT(SYNTH_PSB);
	case PT_CBR:
		queue->ratio = packet->payload;
		return KIND_BIT(SYNTH_CBR);
	case PT_MODE_TSX:
		return KIND_BIT(SYNTH_TRANSACTION);
	case PT_MODE_EXEC:
		return KIND_BIT(SYNTH_IFLAG);
	case PT_PTWRITE:
		return KIND_BIT(SYNTH_PTWRITE);
	case PT_MWAIT:
		queue->held.mwait = packet->payload;
		return KIND_BIT(SYNTH_MWAIT);
	case PT_PWRE:
		queue->held.pwre = packet->payload;
		return KIND_BIT(SYNTH_PWRE);
	case PT_EXSTOP:
		return KIND_BIT(SYNTH_EXSTOP);
	case PT_PWRX:
		return KIND_BIT(SYNTH_PWRX);
	case PT_CFE:
		queue->held.event_type = packet->extra & EVENT_TRACE_TYPE_MASK;
		queue->held.event_vector = packet->payload;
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
	return pt_note(event).type == PT_PSB ||
	       (pt_note(event).type == PT_CBR && before->kind == TRAIL_NOTE &&
		pt_note(before).type == PT_PSB && before->note.offset < event->note.offset &&
		before->time == event->time && before->visits == event->visits);
}

/* perf counts the padding of buffers, but not what a later snapshot has before its first PSB. */
static uint64_t offset_in_queue(const struct synth *synth, uint64_t offset)
{
	const struct stream_extent *extent = stream_extent_at(
		&synth->recording->streams, synth->merged.decoded->chunk->stream, offset);
	return extent->queue_offset + (offset - extent->offset) - synth->queue->bytes_passed_over;
}

static bool follows_a_snapshot(const struct synth *synth)
{
	const struct chunk *chunk = synth->merged.decoded->chunk;
	const struct stream *stream = chunk->stream;

	return (synth->recording->trace.is_snapshot || chunk->part.is_sampled) &&
	       stream != synth->recording->streams.list.items && stream[-1].queue == stream->queue;
}

/* perf shows a PSB that ends a gap like a start of tracing, and leaves the first after a break with
 * the offset of the one before. */
static void take_psb(struct synth *synth, const struct trail_event *event)
{
	struct queue_state *queue = synth->queue;
	uint64_t ip = pt_note(event).payload;

	queue->enabled = ip;
	queue->psb_from = queue->step == AFTER_GAP ? 0 : ip;
	queue->psb_to = queue->step == AFTER_GAP ? ip : 0;
	if (queue->step == IN_STEP && event->ip != ip)
		queue->psb_from = 0;
	if (queue->step != AFTER_BREAK)
		queue->psb_offset = offset_in_queue(synth, event->note.offset);
	else if (follows_a_snapshot(synth))
		queue->bytes_passed_over += event->note.offset;
	if (ip || queue->step == AFTER_BREAK)
		queue->step = IN_STEP;
}

static void place_note(struct synth *synth, const struct trail_event *event)
{
	struct sample_point *point = &synth->point;
	struct queue_state *queue = synth->queue;
	bool in_psb = is_in_psb(event);

	point->exact_ip = event->note.exact_ip;
	point->from = in_psb ? queue->psb_from : event->ip;
	point->to = in_psb ? queue->psb_to : 0;
	if (point->from)
		queue->last_told_ip = point->from;
	else if (!in_psb && !synth->recording->trace.has_branches)
		point->from = queue->last_told_ip;
	if (point->exact_ip && (!in_psb || event->instructions != event[-1].instructions))
		forget_last_instruction(queue);
	if (point->exact_ip && !in_psb)
		release_held(synth);
	show_last_instruction(synth);

	point->flags = branch_flags_of(queue->last_block.class) | event->context.flags;
	uint16_t toggled = (event->context.flags ^ event[-1].context.flags) & BRANCH_INTERRUPTS_OFF;
	if (pt_note(event).type == PT_MODE_EXEC && toggled) {
		point->flags ^= BRANCH_INTERRUPTS_OFF | BRANCH_INTERRUPTS_TOGGLED;
		queue->toggling_count = queue->now.instructions + 1;
	}
}

static int take_note(struct synth *synth, const struct trail_event *event, struct hind_error *err)
{
	struct pt_packet note = pt_note(event), *packet = &note;
	struct queue_state *queue = synth->queue;

	if (packet->type == PT_EVD)
		return add_event_value(&queue->held, packet, err);
	if (packet->type == PT_BBP || packet->type == PT_BIP)
		return pebs_take_packet(queue, packet, err);

	if (packet->type == PT_PSB)
		take_psb(synth, event);
	uint32_t kinds = read_note(queue, packet);
	if (waits_for_address(queue, event)) {
		queue->held.kinds |= kinds;
	} else {
		synth->point.kinds = kinds;
		place_note(synth, event);
	}
	return 0;
}

/* For a gap or a break. */
static void lose_step(struct queue_state *queue, const struct trail_event *event)
{
	queue->held.kinds = 0;
	queue->held.event_values.count = 0;
	pebs_forget(queue);
	if (event->kind == TRAIL_BREAK) {
		queue->step = AFTER_BREAK;
		queue->last_told_ip = 0;
		period_pause(&queue->sampling);
	} else if (event->gap.cause != GAP_OVERFLOW && event->gap.cause != GAP_BAD_PACKET) {
		queue->step = AFTER_GAP;
	}
}

int notes_take_event(struct synth *synth, struct hind_error *err)
{
	const struct trail_event *event = synth->merged.event;
	struct queue_state *queue = synth->queue;

	synth->point = (struct sample_point){ .kinds = synth->walks ? walk_to_event(synth) : 0,
					      .tsc = synth->merged.time };
	remember_last_block(queue, &synth->merged.decoded->trail, event);
	if (event->kind == TRAIL_BRANCH)
		take_branch(synth, event);
	else if (event->kind == TRAIL_NOTE)
		TRY(take_note(synth, event, err));
	else if (event->kind != TRAIL_MARK)
		lose_step(queue, event);

	if (synth->point.kinds)
		walk_settle_cycles(synth);
	return 0;
}

static size_t fill_event_trace(struct synth *synth, struct payload *payload)
{
	struct held_notes *held = &synth->queue->held;
	size_t count = held->event_values.count;

	payload->word = held->event_type | (synth->point.exact_ip ? EVENT_TRACE_EXACT_IP : 0) |
			held->event_vector << EVENT_TRACE_VECTOR_SHIFT |
			count / 2 << EVENT_TRACE_COUNT_SHIFT;
	for (size_t i = 0; i < count; i++)
		payload->values[i] = held->event_values.items[i];
	held->event_values.count = 0;
	return count;
}

/* Gives the number of values. */
static size_t fill_payload(struct synth *synth, enum synth_kind kind, struct payload *payload)
{
	const struct sample_point *point = &synth->point;
	const struct queue_state *queue = synth->queue;
	uint64_t *value = &payload->values[0];

	payload->word = 0;
	switch (kind) {
	case SYNTH_EVENT_TRACE:
		return fill_event_trace(synth, payload);
	case SYNTH_EXSTOP:
		payload->word = point->exact_ip;
		return 0;
	case SYNTH_IFLAG:
		payload->word = (synth->context->flags & BRANCH_INTERRUPTS_OFF ? 0 : IFLAG_ON) |
				(point->kinds & KIND_BIT(SYNTH_BRANCH) ? IFLAG_BY_BRANCH : 0);
		*value = point->to;
		break;
	case SYNTH_PSB:
		*value = queue->psb_offset;
		break;
	case SYNTH_CBR:
		payload->word = queue->ratio | synth->nominal_ratio << CBR_NOMINAL_SHIFT;
		*value = (uint32_t)((uint8_t)queue->ratio * synth->khz_per_ratio);
		break;
	case SYNTH_MWAIT:
		*value = queue->held.mwait;
		break;
	case SYNTH_PWRE:
		*value = queue->held.pwre;
		break;
	default:
		payload->word = kind == SYNTH_PTWRITE && point->exact_ip;
		*value = pt_note(synth->merged.event).payload;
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
