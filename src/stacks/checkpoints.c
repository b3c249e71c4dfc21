/* A checkpoint has every thread's stack between two spans, and each queue's place. A pass that goes
 * on from it gives what one from the start would. */
#include "base/search.h"
#include "stacks/pass_state.h"

enum {
	FIRST_SPACING = 256 << 10, /* in bytes of trace */
	/* Past this, every second one goes. */
	CHECKPOINT_BUDGET = 48 << 20,
	/* Copying takes time too, so there is this much trace for each byte of a checkpoint. */
	TRACE_PER_BYTE = 4,
};

struct checkpoint {
	struct pass_place place;
	struct stitcher stitcher;
	struct call_tree tree; /* the paths of its frames */
	size_t size;
	struct queue_cursor cursors[];
};

struct checkpoints {
	VEC(struct checkpoint *) list;
	uint64_t spacing;
	size_t size;
};

struct checkpoints *checkpoints_create(void)
{
	struct checkpoints *checkpoints = calloc(1, sizeof(*checkpoints));
	if (checkpoints)
		checkpoints->spacing = FIRST_SPACING;
	return checkpoints;
}

static void checkpoint_destroy(struct checkpoint *checkpoint)
{
	stitch_abandon(&checkpoint->stitcher);
	call_tree_free(&checkpoint->tree);
	free(checkpoint);
}

void checkpoints_destroy(struct checkpoints *checkpoints)
{
	if (!checkpoints)
		return;
	vec_for_each(checkpoint, &checkpoints->list)
		checkpoint_destroy(*checkpoint);
	vec_free(&checkpoints->list);
	free(checkpoints);
}

static void thin_out(struct checkpoints *checkpoints)
{
	size_t kept = 0;

	for (size_t i = 0; i < checkpoints->list.count; i++) {
		struct checkpoint *checkpoint = checkpoints->list.items[i];
		if (i % 2) {
			checkpoints->list.items[kept++] = checkpoint;
		} else {
			checkpoints->size -= checkpoint->size;
			checkpoint_destroy(checkpoint);
		}
	}
	checkpoints->list.count = kept;
	checkpoints->spacing *= 2;
}

static void add_size(void *size, frame_list *frames)
{
	/* A list has room for 8 at least, which also pays for its stack. */
	if (frames->count)
		*(size_t *)size += max_u64(frames->count, 8) *
				   (sizeof(struct frame) + sizeof(struct call_node));
}

/* A filter accepts what has no time, and so would cut such a summary into other spans. */
static bool spans_suit_any_filter(const struct stack_pass *pass)
{
	for (size_t i = 0; i < pass->recording->streams.queue_count; i++)
		if (pass->cursors[i].decoded && !pass->cursors[i].is_timed)
			return pass->recording->trace.timeless;
	return true;
}

static int keep_checkpoint(struct stack_pass *pass, struct checkpoints *checkpoints, size_t size,
			   struct hind_error *err)
{
	size_t cursor_size = pass->recording->streams.queue_count * sizeof(struct queue_cursor);
	struct checkpoint *checkpoint = vec_reserve(&checkpoints->list, 1)
						? calloc(1, sizeof(*checkpoint) + cursor_size)
						: NULL;
	if (!checkpoint)
		return fail_memory(err);

	checkpoints->list.items[checkpoints->list.count++] = checkpoint;
	checkpoints->size += checkpoint->size = size;
	checkpoint->place = pass->place;
	memcpy(checkpoint->cursors, pass->cursors, cursor_size);
	checkpoint->stitcher = (struct stitcher){ .recording = pass->recording,
						  .tree = &checkpoint->tree,
						  .err = err };
	if (!call_tree_add_root(&checkpoint->tree))
		return fail_memory(err);
	stitcher_copy(&checkpoint->stitcher, &pass->stitcher);
	call_tree_drop_index(&checkpoint->tree);
	return checkpoint->stitcher.status;
}

int pass_offer_checkpoint(struct stack_pass *pass, struct hind_error *err)
{
	struct checkpoints *checkpoints = pass->profile->session->checkpoints;
	size_t size = sizeof(struct checkpoint) +
		      pass->recording->streams.queue_count * sizeof(struct queue_cursor) +
		      pass->stitcher.stacks.count * sizeof(struct stack);

	stitcher_visit_frames(&pass->stitcher, add_size, &size);
	if (size <= CHECKPOINT_BUDGET / 2 && spans_suit_any_filter(pass)) {
		while (checkpoints->size + size > CHECKPOINT_BUDGET)
			thin_out(checkpoints);
		TRY(keep_checkpoint(pass, checkpoints, size, err));
		pass->is_at_checkpoint = true;
	}
	pass->bytes_to_checkpoint = max_u64(checkpoints->spacing, TRACE_PER_BYTE * size);
	return 0;
}

void pass_restore(struct stack_pass *pass, const struct checkpoint *checkpoint)
{
	pass->place = checkpoint->place;
	for (size_t i = 0; i < pass->recording->streams.queue_count; i++) {
		pass->cursors[i] = checkpoint->cursors[i];
		pass->cursors[i].decoded = NULL;
		pass->cursors[i].taken = 0;
	}
	stitcher_copy(&pass->stitcher, &checkpoint->stitcher);
	if (pass->options.counts_anew)
		stitcher_uncount(&pass->stitcher);
}

const struct checkpoint *profile_checkpoint_before(const struct profile *profile, uint64_t time,
						   uint64_t call_id)
{
	const struct checkpoints *checkpoints = profile->session->checkpoints;
	if (!checkpoints)
		return NULL;

	size_t count = PARTITION_POINT(at, checkpoints->list.count,
				       checkpoints->list.items[at]->place.last_end < time &&
					       checkpoints->list.items[at]->stitcher.ids < call_id);
	return count ? checkpoints->list.items[count - 1] : NULL;
}

const struct checkpoint *profile_checkpoint_within(const struct profile *profile, uint64_t steps)
{
	const struct checkpoints *checkpoints = profile->session->checkpoints;
	size_t count = checkpoints ? checkpoints->list.count : 0;

	while (count && checkpoints->list.items[count - 1]->place.steps > steps)
		count--;
	return count ? checkpoints->list.items[count - 1] : NULL;
}
