/* The AUX event, the sizes of the rings, and the records that decoding needs beside the trace. */
#include <inttypes.h>

#include "record/plan/steps.h"
#include "record/plan/trace_unit.h"

enum {
	DATA_RING = 512 << 10,
	/* These two leave room in the 516 KiB a CPU that any user may lock. */
	MODEST_DATA_RING = 256 << 10,
	MODEST_AUX_RING = 128 << 10,
	AUX_RING = 4 << 20,
	SMALLEST_FULL_RING = 8 << 10,
	LARGEST_AUX_SAMPLE = 60 << 10, /* a record holds under 64 KiB */
};

#define LARGEST_RING ((uint64_t)1 << 40)

struct event *plan_aux_event(const struct plan *plan)
{
	vec_for_each(event, &plan->events.all)
		if (event->unit)
			return event;
	return NULL;
}

static void reverse(struct event *first, struct event *end)
{
	for (; first + 1 < end; first++, end--) {
		struct event kept = *first;
		*first = end[-1];
		end[-1] = kept;
	}
}

static struct event *group_end(const struct plan *plan, struct event *event)
{
	const struct event *end = plan->events.all.items + plan->events.all.count;
	do
		event++;
	while (event < end && event->is_member);
	return event;
}

/* The first event to be opened owns the rings, and readers take it for the trace's. */
static void move_group_to_front(struct plan *plan, struct event *event)
{
	struct event *first = plan->events.all.items, *end = group_end(plan, event);
	while (event->is_member)
		event--;
	reverse(first, event);
	reverse(event, end);
	reverse(first, end);
}

/* They keep their order. */
static void move_aux_groups_to_front(struct plan *plan)
{
	size_t count = 0;
	vec_for_each(event, &plan->events.all)
		count += event->unit != NULL;
	while (count--) {
		struct event *last = vec_last(&plan->events.all);
		while (!last->unit)
			last--;
		move_group_to_front(plan, last);
	}
}

/* A ring takes one trace. Two PMUs of a kind are on different CPUs, and so have their own rings. */
static int check_aux_events(const struct plan *plan, struct hind_error *err)
{
	vec_for_each(event, &plan->events.all) {
		for (const struct event *other = plan->events.all.items; other < event; other++) {
			if (event->unit && other->unit &&
			    (event->unit != other->unit || event->pmu.type == other->pmu.type ||
			     !plan->per_cpu || event->is_member))
				return fail(err, HIND_ERR_ARGUMENT,
					    "there may be only one %s event; remove %s or %s",
					    other->pmu.name, other->name, event->name);
		}
	}
	return 0;
}

/* Events that use the AUX ring must be in a group that the AUX event leads. Those that ask for it
 * with a term, and follow it, are put there. */
static int group_aux_users(struct plan *plan, struct hind_error *err)
{
	struct event *first = plan->events.all.items;
	vec_for_each(event, &plan->events.all) {
		struct perf_attr *attr = &event->attr;
		if (!attr->aux_sample_size && !attr->aux_output &&
		    (event->unit || !attr->aux_action))
			continue;
		if (!first->unit || event == first)
			return fail(
				err, HIND_ERR_ARGUMENT,
				"the aux- terms of %s belong on a member of a group that "
				"intel_pt leads, as in -e '{intel_pt//u,cycles/aux-sample-size=8192/u}'",
				event->name);
		for (struct event *member = first + 1; member <= event; member++)
			member->is_member = true;
	}
	return 0;
}

/* Gives 1 if any event takes AUX samples. */
static int set_aux_samples(struct plan *plan, struct hind_error *err)
{
	struct event *first = plan->events.all.items, *end = group_end(plan, first);
	bool any = false;
	for (struct event *event = first + 1; first->unit && event < end; event++) {
		struct perf_attr *attr = &event->attr;
		uint64_t size = attr->aux_sample_size ? attr->aux_sample_size
						      : plan->request->aux_sample_size;
		if (size > LARGEST_AUX_SAMPLE)
			return fail(err, HIND_ERR_ARGUMENT,
				    "an AUX sample of %" PRIu64
				    " bytes is too big; the most is %d (60K)",
				    size, LARGEST_AUX_SAMPLE);
		attr->aux_sample_size = size;
		attr->sample_type |= size ? SAMPLE_AUX : 0;
		any |= size > 0;
	}
	if (plan->request->aux_sample_size && !any)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--aux-sample needs a group with an AUX event as its leader and an event "
			"to sample, as in -e '{intel_pt//u,branch-misses:u}'");
	return any;
}

static int choose_mode(struct plan *plan, struct hind_error *err)
{
	const struct record_request *request = plan->request;
	bool snapshot = request->snapshot || request->trigger, has_aux = plan_aux_event(plan);
	if (snapshot && !has_aux)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"a snapshot (%s) needs an AUX event; add -e intel_pt//u or -e arm_spe//",
			request->trigger ? "--trigger" : "-S");
	if (snapshot && request->aux_sample_size)
		return fail(err, HIND_ERR_ARGUMENT,
			    "a snapshot and --aux-sample cannot be used together; choose one");
	TRY(group_aux_users(plan, err));
	int samples = set_aux_samples(plan, err);
	TRY(samples);
	if (snapshot && samples)
		return fail(err, HIND_ERR_ARGUMENT,
			    "a snapshot and aux-sample-size cannot be used together; choose one");
	if (has_aux)
		plan->aux_mode = snapshot  ? AUX_MODE_SNAPSHOT
				 : samples ? AUX_MODE_SAMPLE
					   : AUX_MODE_FULL;
	return 0;
}

static uint64_t ring_to_hold(const struct plan *plan, uint64_t size)
{
	uint64_t ring = plan->host->page_size;
	while (ring < min_u64(size, LARGEST_RING))
		ring *= 2;
	return ring;
}

static int check_ring(const struct plan *plan, const char *ring, uint64_t size, uint64_t smallest,
		      struct hind_error *err)
{
	uint64_t page = plan->host->page_size, better = ring_to_hold(plan, max_u64(size, smallest));
	if (size == better)
		return 0;
	return fail(err, HIND_ERR_ARGUMENT,
		    "-m: the %s buffer of %" PRIu64
		    " bytes is %s; it must be a power of two and at "
		    "least %" PRIu64 " KiB, such as %" PRIu64 " pages (%" PRIu64 "K)",
		    ring, size,
		    size < smallest	  ? "too small"
		    : size > LARGEST_RING ? "too large"
					  : "not a power of 2",
		    smallest >> 10, better / page, better >> 10);
}

/* The most that is copied out of the ring at once, or 0 if that is up to the ring's size. */
static uint64_t largest_piece(const struct plan *plan)
{
	uint64_t size = plan->request->snapshot_size;
	vec_for_each(event, &plan->events.all)
		size = max_u64(size, event->attr.aux_sample_size);
	return size;
}

/* Only CAP_IPC_LOCK lifts the limit on locked memory, so a user who may trace all can be
 * over it. */
static void shrink_defaults(struct plan *plan, bool aux_is_default)
{
	uint64_t limit = plan->host->lockable_bytes;
	if (!plan->request->data_ring_size && plan_locked_bytes(plan) > limit)
		plan->data_ring_size = MODEST_DATA_RING;
	while (aux_is_default && plan->aux_ring_size > MODEST_AUX_RING &&
	       plan_locked_bytes(plan) > limit)
		plan->aux_ring_size /= 2;
}

static int size_aux_ring(struct plan *plan, struct hind_error *err)
{
	const struct record_request *request = plan->request;
	uint64_t piece = largest_piece(plan), page = plan->host->page_size;
	uint64_t smallest = max_u64(plan_aux_event(plan)->unit->fewest_pages * page,
				    plan->aux_mode == AUX_MODE_FULL ? SMALLEST_FULL_RING : 0);
	bool privileged = host_allows(plan->host, PARANOID_ALL);
	if (!request->aux_ring_size && !request->data_ring_size && !privileged)
		plan->data_ring_size = MODEST_DATA_RING;
	plan->aux_ring_size = request->aux_ring_size ? request->aux_ring_size
			      : piece		     ? ring_to_hold(plan, max_u64(piece, smallest))
			      : privileged	     ? AUX_RING
						     : MODEST_AUX_RING;
	shrink_defaults(plan, !request->aux_ring_size && !piece);
	TRY(check_ring(plan, "AUX", plan->aux_ring_size, smallest, err));
	if (piece > plan->aux_ring_size)
		return fail(err, HIND_ERR_ARGUMENT,
			    "the %s size, %" PRIu64 ", is larger than the AUX buffer of %" PRIu64
			    " bytes; lower it, or raise the buffer with -m ,%" PRIu64 "K",
			    plan->aux_mode == AUX_MODE_SAMPLE ? "AUX sample" : "snapshot", piece,
			    plan->aux_ring_size, ring_to_hold(plan, piece) >> 10);
	if (plan->aux_mode == AUX_MODE_SNAPSHOT)
		plan->snapshot_size = piece ? piece : plan->aux_ring_size;
	return 0;
}

/* The usual ring holds 60 samples with copied stacks, which a tracepoint makes in no time. */
static int make_room_for_stacks(struct plan *plan, struct hind_error *err)
{
	enum { SAMPLES_IN_RING = 512, ALL_RINGS = 256 << 20 };
	uint64_t copied = 0, limit = min_u64(plan->host->lockable_bytes, ALL_RINGS);
	vec_for_each(event, &plan->events.all)
		copied = max_u64(copied, event->attr.sample_stack_user);
	if (plan->request->data_ring_size)
		return copied ? check_ring(plan, "data", plan->data_ring_size,
					   ring_to_hold(plan, 2 * copied), err)
			      : 0;

	while (plan->data_ring_size < copied * SAMPLES_IN_RING &&
	       2 * plan_locked_bytes(plan) <= limit)
		plan->data_ring_size *= 2;
	return 0;
}

int plan_aux(struct plan *plan, struct hind_error *err)
{
	const struct record_request *request = plan->request;
	plan->data_ring_size = request->data_ring_size ? request->data_ring_size : DATA_RING;
	TRY(check_ring(plan, "data", plan->data_ring_size, plan->host->page_size, err));
	TRY(check_aux_events(plan, err));
	move_aux_groups_to_front(plan);
	TRY(choose_mode(plan, err));
	if (plan_aux_event(plan))
		TRY(size_aux_ring(plan, err));
	TRY(make_room_for_stacks(plan, err));
	vec_for_each(event, &plan->events.all) {
		if (!event->unit)
			continue;
		if (plan->aux_mode == AUX_MODE_FULL)
			event->attr.aux_watermark = min_u64(plan->aux_ring_size / 4, UINT32_MAX);
		TRY(event->unit->configure(plan, event, err));
	}
	return 0;
}
