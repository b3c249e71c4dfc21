/* At the end, each byte belongs to the latest function that covers it. From there the copies are
 * visited from the last to the first, and a byte passes to an older function:
 *
 * - to one whose logged bytes agree better with the copy, if a jitdump gives them;
 * - or else to the one before, where the code changes by more than a patch would explain. */
#include "system/jit_match.h"

enum {
	/* In place of a byte that says nothing about the code. */
	BLANK = 0x100,
	INT3 = 0xcc,
	/* A longer row of zeros or of int3 is no operand. It is free memory, or was not saved. */
	LONGEST_OPERAND = 4,
	/* Fewer changed bytes may be a patch, even if they are all that ran of a function. */
	SMALLEST_REWRITE = 16,
	MOST_LOOK_AHEAD = 64,
	/* Searches are paid for in bytes, so that the time stays linear in the size of
	 * the input. */
	COST_OF_A_STEP = 16,
	CREDIT_FOR_A_PAGE = 1 << 20,
	CREDIT_FOR_A_COPY = 8 << 10,
	SEARCHES_OF_EACH_FUNCTION = 8,
};

/* Offsets in the page. */
struct code_extent {
	uint32_t start, end;
};

static const struct code_extent whole_page = { .start = 0, .end = SAVED_PAGE_SPAN };

struct likeness {
	uint32_t same, different;
};

struct jit_matcher {
	const struct jit_history *history;
	uint64_t address;
	size_t copy; /* the one being visited */
	int64_t credit;
	bool owners_changed;

	/* An owner is 1 + an index of `functions`, or 0. */
	uint32_t owners[SAVED_PAGE_SPAN];
	/* The code is not the owner's, and no older function has been found for it. */
	bool is_nameless[SAVED_PAGE_SPAN];
	uint16_t bytes[SAVED_PAGE_SPAN];       /* of the copy */
	uint16_t later_bytes[SAVED_PAGE_SPAN]; /* what later copies showed of the owner */
	struct jit_range ranges[SAVED_PAGE_SPAN];
};

struct jit_matcher *jit_matcher_create(void)
{
	return calloc(1, sizeof(struct jit_matcher));
}

static struct jit_function *function_of(const struct jit_matcher *matcher, uint32_t owner)
{
	return matcher->history->functions.items[owner - 1];
}

static const uint8_t *bytes_of_copy(const struct jit_matcher *matcher, size_t copy)
{
	return matcher->history->copies.items[copy]->bytes.at;
}

/* The part of @extent that a function covers. It may be empty. */
static struct code_extent part_within(const struct jit_matcher *matcher, uint32_t owner,
				      struct code_extent extent)
{
	const struct jit_function *function = function_of(matcher, owner);
	uint64_t start = max_u64(function->start, matcher->address + extent.start);
	uint64_t end = min_u64(function->start + function->size, matcher->address + extent.end);

	if (start >= end)
		return (struct code_extent){ 0 };
	return (struct code_extent){ .start = start - matcher->address,
				     .end = end - matcher->address };
}

/* The bytes from @start on that have one owner and are all named or all nameless. */
static struct code_extent row_at(const struct jit_matcher *matcher, uint32_t start, uint32_t limit)
{
	uint32_t end = start;

	while (end < limit && matcher->owners[end] == matcher->owners[start] &&
	       matcher->is_nameless[end] == matcher->is_nameless[start])
		end++;
	return (struct code_extent){ .start = start, .end = end };
}

static void set_owner(struct jit_matcher *matcher, struct code_extent extent, uint32_t owner,
		      bool is_nameless)
{
	for (uint32_t at = extent.start; at < extent.end; at++) {
		matcher->owners[at] = owner;
		matcher->is_nameless[at] = is_nameless;
		matcher->later_bytes[at] = BLANK;
	}
	matcher->owners_changed = true;
}

static bool spend(struct jit_matcher *matcher, struct code_extent extent)
{
	if (matcher->credit <= 0)
		return false;
	matcher->credit -= COST_OF_A_STEP + extent.end - extent.start;
	return true;
}

static void load_bytes(struct jit_matcher *matcher, struct code_extent extent)
{
	const uint8_t *bytes = bytes_of_copy(matcher, matcher->copy);
	uint32_t at = extent.start - min_u64(extent.start, LONGEST_OPERAND);
	uint32_t limit = min_u64(extent.end + LONGEST_OPERAND, SAVED_PAGE_SPAN);

	while (at < limit) {
		uint32_t end = at + 1;
		uint8_t byte = bytes[at];
		while ((!byte || byte == INT3) && end < limit && bytes[end] == byte)
			end++;
		for (uint16_t value = end - at > LONGEST_OPERAND ? BLANK : byte; at < end; at++)
			if (at >= extent.start && at < extent.end)
				matcher->bytes[at] = value;
	}
}

/* Of @bytes and what the jitdump has for @owner, which covers @extent. */
static struct likeness likeness_to_log(const struct jit_matcher *matcher, const uint16_t *bytes,
				       uint32_t owner, struct code_extent extent)
{
	const struct jit_function *function = function_of(matcher, owner);
	uint64_t shift = matcher->address - function->start;
	struct likeness likeness = { 0 };

	for (uint32_t at = extent.start; function->code && at < extent.end; at++) {
		likeness.same += bytes[at] == function->code[shift + at];
		likeness.different += bytes[at] != BLANK && bytes[at] != function->code[shift + at];
	}
	return likeness;
}

static struct likeness likeness_to_later(const struct jit_matcher *matcher,
					 struct code_extent extent)
{
	struct likeness likeness = { 0 };

	for (uint32_t at = extent.start; at < extent.end; at++) {
		bool counts = matcher->bytes[at] != BLANK && matcher->later_bytes[at] != BLANK;
		likeness.same += counts && matcher->bytes[at] == matcher->later_bytes[at];
		likeness.different += counts && matcher->bytes[at] != matcher->later_bytes[at];
	}
	return likeness;
}

static bool agrees(struct likeness likeness)
{
	return likeness.same > likeness.different;
}

/* Two functions from one template differ in few bytes. The one that is seen in some of those also
 * has the parts in which it agrees as well as their owner, even if that is older. */
static void win_ties(struct jit_matcher *matcher, uint32_t winner)
{
	struct code_extent whole = part_within(matcher, winner, whole_page);
	struct code_extent part;

	if (!spend(matcher, whole))
		return;
	load_bytes(matcher, whole);
	for (uint32_t at = whole.start; at < whole.end; at = part.end) {
		uint32_t owner = matcher->owners[at];
		part = row_at(matcher, at, whole.end);
		struct likeness own = likeness_to_log(matcher, matcher->bytes, winner, part);
		if (owner != winner && own.same >= own.different &&
		    own.same == likeness_to_log(matcher, matcher->bytes, owner, part).same)
			set_owner(matcher, part, winner, false);
	}
}

/* Gives each part of @row to the function that agrees best, and of equals to the latest. */
static void choose_by_bytes(struct jit_matcher *matcher, struct code_extent row)
{
	uint32_t owner = matcher->owners[row.start];
	struct likeness own = likeness_to_log(matcher, matcher->bytes, owner, row);
	uint32_t unexplained = own.different;

	if (agrees(own) && matcher->is_nameless[row.start])
		set_owner(matcher, row, owner, false);
	else if (!agrees(own) && function_of(matcher, owner)->must_agree)
		set_owner(matcher, row, owner, true);

	for (uint32_t older = owner - 1; older && unexplained; older--) {
		struct code_extent shared = part_within(matcher, older, row), part;
		if (!spend(matcher, shared))
			return;
		for (uint32_t at = shared.start; at < shared.end; at = part.end) {
			part = row_at(matcher, at, shared.end);
			struct likeness new = likeness_to_log(matcher, matcher->bytes, older, part);
			if (!agrees(new))
				continue;
			struct likeness old =
				likeness_to_log(matcher, matcher->bytes, matcher->owners[at], part);
			if (new.same > old.same) {
				set_owner(matcher, part, older, false);
				unexplained -= new.same - old.same;
				win_ties(matcher, older);
			}
		}
	}
}

/* Gives each byte of @row to the function that had it before its owner, if there was one. */
static void pass_to_older(struct jit_matcher *matcher, struct code_extent row)
{
	uint32_t owner = matcher->owners[row.start], left = row.end - row.start;

	set_owner(matcher, row, owner, true);
	for (uint32_t older = owner - 1; older && left; older--) {
		struct code_extent shared = part_within(matcher, older, row);
		if (!spend(matcher, shared))
			return;
		for (uint32_t at = shared.start; at < shared.end; at++) {
			if (matcher->owners[at] != owner)
				continue;
			set_owner(matcher, (struct code_extent){ .start = at, .end = at + 1 },
				  older, function_of(matcher, older)->must_agree);
			left--;
		}
	}
}

/* The latest function before @owner that covers the byte at @offset, or 0. */
static uint32_t predecessor(struct jit_matcher *matcher, uint32_t owner, uint32_t offset)
{
	struct code_extent byte = { .start = offset, .end = offset + 1 };

	while (--owner && spend(matcher, byte))
		if (part_within(matcher, owner, byte).end)
			return owner;
	return 0;
}

/* Whether earlier copies have a larger change of @row for every older function to account for. */
static bool has_larger_changes(struct jit_matcher *matcher, struct code_extent row, uint32_t offset,
			       uint32_t size)
{
	size_t reach = min_u64(matcher->copy, MOST_LOOK_AHEAD), older_count = 0, larger_count = 0;

	for (uint32_t owner = matcher->owners[offset];
	     older_count <= reach && (owner = predecessor(matcher, owner, offset));)
		older_count++;
	for (size_t i = 0; older_count <= reach && i < reach && spend(matcher, row); i++) {
		const uint8_t *after = bytes_of_copy(matcher, matcher->copy - i);
		const uint8_t *before = bytes_of_copy(matcher, matcher->copy - i - 1);
		uint32_t different = 0;
		for (uint32_t at = row.start; at < row.end; at++)
			different += before[at] && after[at] && before[at] != after[at];
		larger_count += different > size;
	}
	return larger_count >= older_count;
}

/* A small change is a patch, unless it is the best sign there is that a like function was here. */
static bool replaces_like_function(struct jit_matcher *matcher, struct code_extent row,
				   struct likeness change)
{
	uint32_t owner = matcher->owners[row.start], at = row.start;

	while (matcher->bytes[at] == matcher->later_bytes[at] || matcher->bytes[at] == BLANK ||
	       matcher->later_bytes[at] == BLANK)
		at++;
	uint32_t older = predecessor(matcher, owner, at);
	if (!older)
		return false;

	const struct jit_function *new = function_of(matcher, owner);
	const struct jit_function *old = function_of(matcher, older);
	bool has_same_place = old->start == new->start && old->size == new->size;
	/* The bytes that tell the two apart may lie outside the row. */
	struct code_extent shared =
		part_within(matcher, older, part_within(matcher, owner, whole_page));
	if (!(has_same_place || 4 * change.different >= change.same) || !spend(matcher, shared))
		return false;
	load_bytes(matcher, shared);
	struct likeness rival = likeness_to_log(matcher, matcher->bytes, older, shared);
	bool is_log_true = agrees(likeness_to_log(matcher, matcher->later_bytes, owner, row));
	return rival.same >= likeness_to_log(matcher, matcher->bytes, owner, shared).same &&
	       (agrees(rival) || !is_log_true) &&
	       !has_larger_changes(matcher, row, at, change.different);
}

static void choose_by_order(struct jit_matcher *matcher, struct code_extent row)
{
	uint32_t owner = matcher->owners[row.start];
	struct likeness change = likeness_to_later(matcher, row);

	if (agrees(change) || change.different < SMALLEST_REWRITE) {
		if (change.different && replaces_like_function(matcher, row, change))
			pass_to_older(matcher, row);
	} else if (agrees(likeness_to_log(matcher, matcher->later_bytes, owner, row))) {
		/* The log has true bytes, and none of them are these. */
		set_owner(matcher, row, owner, true);
	} else if (!agrees(likeness_to_log(matcher, matcher->bytes, owner, row))) {
		pass_to_older(matcher, row);
	}
}

static void visit_row(struct jit_matcher *matcher, struct code_extent row)
{
	struct code_extent part;

	load_bytes(matcher, row);
	choose_by_bytes(matcher, row);
	/* What has just passed to another function has no later bytes, and so shows no change. */
	for (uint32_t at = row.start; at < row.end; at = part.end) {
		part = row_at(matcher, at, row.end);
		if (!matcher->is_nameless[at])
			choose_by_order(matcher, part);
	}
	for (uint32_t at = row.start; at < row.end; at++)
		if (matcher->bytes[at] != BLANK)
			matcher->later_bytes[at] = matcher->bytes[at];
}

/* Only the rows that differ from the next copy can have other owners. */
static void visit_copy(struct jit_matcher *matcher)
{
	enum { STRIDE = 64 };
	const uint8_t *bytes = bytes_of_copy(matcher, matcher->copy);
	bool is_last = matcher->copy + 1 == matcher->history->copies.count;
	const uint8_t *next = is_last ? NULL : bytes_of_copy(matcher, matcher->copy + 1);
	uint32_t done = 0;

	matcher->credit += CREDIT_FOR_A_COPY;
	for (uint32_t at = 0; at < SAVED_PAGE_SPAN;) {
		if (next && at % STRIDE == 0 && memcmp(bytes + at, next + at, STRIDE) == 0) {
			at += STRIDE;
		} else if (!matcher->owners[at] || (next && bytes[at] == next[at])) {
			at++;
		} else {
			while (at > done && row_at(matcher, at - 1, at + 1).end > at)
				at--;
			struct code_extent row = row_at(matcher, at, SAVED_PAGE_SPAN);
			visit_row(matcher, row);
			at = done = row.end;
		}
	}
}

static void lay_functions(struct jit_matcher *matcher, size_t first, size_t end)
{
	for (uint32_t owner = first + 1; owner <= end; owner++) {
		struct code_extent extent = part_within(matcher, owner, whole_page);
		set_owner(matcher, extent, owner, false);
		matcher->credit += (int64_t)SEARCHES_OF_EACH_FUNCTION *
				   (COST_OF_A_STEP + extent.end - extent.start);
	}
}

/* A parent's list goes on after the fork. Code that is still as inherited keeps its function. */
static void lay_inherited_code(struct jit_matcher *matcher)
{
	const struct jit_history *history = matcher->history;
	const struct saved_page *inherited = history->copies.items[0]->previous;
	const uint8_t *bytes = bytes_of_copy(matcher, 0);

	for (size_t i = 0; inherited && i < inherited->range_count; i++) {
		const struct jit_range *range = &inherited->ranges[i];
		struct likeness likeness = { 0 };
		for (uint32_t at = range->start; at < range->end; at++) {
			bool counts = bytes[at] && inherited->bytes.at[at];
			likeness.same += counts && bytes[at] == inherited->bytes.at[at];
			likeness.different += counts && bytes[at] != inherited->bytes.at[at];
		}
		uint32_t owner = agrees(likeness) ? history->inherited_count : 0;
		while (owner && function_of(matcher, owner) != range->function)
			owner = spend(matcher, (struct code_extent){ 0 }) ? owner - 1 : 0;
		if (owner)
			set_owner(matcher,
				  (struct code_extent){ .start = range->start, .end = range->end },
				  owner, false);
	}
}

static bool keep_ranges(struct jit_matcher *matcher, struct saved_page *page, struct arena *arena)
{
	struct code_extent row;
	size_t count = 0;

	for (uint32_t at = 0; at < SAVED_PAGE_SPAN; at = row.end) {
		row = row_at(matcher, at, SAVED_PAGE_SPAN);
		if (matcher->owners[at] && !matcher->is_nameless[at])
			matcher->ranges[count++] =
				(struct jit_range){ .start = row.start,
						    .end = row.end,
						    .function = function_of(matcher,
									    matcher->owners[at]) };
	}
	page->ranges = arena_copy(arena, matcher->ranges, count * sizeof(struct jit_range));
	page->range_count = page->ranges ? count : 0;
	return page->ranges;
}

bool jit_is_guesswork(struct jit_matcher *matcher, const struct jit_history *history)
{
	matcher->history = history;
	matcher->address = history->copies.items[0]->address;
	if (function_of(matcher, 1)->code)
		return false;
	set_owner(matcher, whole_page, 0, false);
	for (uint32_t owner = 1; owner <= history->functions.count; owner++) {
		struct code_extent extent = part_within(matcher, owner, whole_page), row;
		for (uint32_t at = extent.start; at < extent.end; at = row.end) {
			uint32_t rival = matcher->owners[at];
			row = row_at(matcher, at, extent.end);
			if (rival && strcmp(function_of(matcher, rival)->name,
					    function_of(matcher, owner)->name) != 0)
				return true;
		}
		set_owner(matcher, extent, owner, false);
	}
	return false;
}

bool jit_match(struct jit_matcher *matcher, const struct jit_history *history, struct arena *arena)
{
	struct saved_page *const *copies = history->copies.items;

	matcher->history = history;
	matcher->address = copies[0]->address;
	matcher->credit = CREDIT_FOR_A_PAGE;
	set_owner(matcher, whole_page, 0, false);
	lay_functions(matcher, 0, history->inherited_count);
	lay_inherited_code(matcher);
	lay_functions(matcher, history->inherited_count, history->functions.count);

	for (size_t i = history->copies.count; i--; matcher->owners_changed = false) {
		matcher->copy = i;
		visit_copy(matcher);
		if (!matcher->owners_changed) {
			copies[i]->ranges = copies[i + 1]->ranges;
			copies[i]->range_count = copies[i + 1]->range_count;
		} else if (!keep_ranges(matcher, copies[i], arena)) {
			return false;
		}
	}
	return true;
}
