/* A probe overwrites a byte. Anywhere but at the start of an instruction, that would change what
 * the program computes, so code in any doubt gets none. */
#include "record/live/probe_points.h"

#include "arch/x86/decode.h"
#include "image/bounds.h"
#include "image/unwind.h"

enum {
	MOST_BODIES = 64,
	MOST_RETURN_SITES = 64,
	LONGEST_BODY = 16 << 20,
	CALL_OPCODE = 0xe8,
	CALL_LENGTH = 5,
};

enum byte_state { WITHIN_INSTRUCTION, STARTS_INSTRUCTION, STARTS_REACHED_INSTRUCTION };

/* The code of one function, or of its cold part. */
struct body {
	uint64_t start, size;
	const uint8_t *code;
	uint8_t *states;  /* enum byte_state; NULL unless it is all instructions */
	bool is_all_code; /* also what no direct branch reaches */
};

static void body_free(struct body *body)
{
	free(body->states);
}

static bool decode_at(const struct body *body, uint64_t at, struct insn *out)
{
	return x86_decode(body->code + at, body->size - at, CODE_MODE_64, out);
}

static bool is_direct_jump(const struct insn *instruction)
{
	return instruction->class == INSN_JUMP || instruction->class == INSN_CONDITIONAL;
}

static uint64_t target_of(const struct insn *instruction, uint64_t at)
{
	return at + instruction->length + instruction->displacement;
}

/* Only a compiler writes jump tables and landing pads, and it keeps data out of its code. */
static bool mark_instructions(struct body *body)
{
	struct insn instruction;
	for (uint64_t at = 0; at < body->size; at += instruction.length) {
		if (!decode_at(body, at, &instruction))
			return false;
		body->states[at] = STARTS_INSTRUCTION;
		body->is_all_code |= instruction.class == INSN_INDIRECT_JUMP;
	}
	for (uint64_t at = 0; at < body->size && decode_at(body, at, &instruction);
	     at += instruction.length) {
		uint64_t target = target_of(&instruction, at);
		if (is_direct_jump(&instruction) && target < body->size && !body->states[target])
			return false;
	}
	return true;
}

/* False when out of memory. */
static bool mark_reached(struct body *body, uint64_t from)
{
	VEC(uint64_t) waiting = { 0 };
	bool complete = vec_push(&waiting, from);
	while (complete && waiting.count) {
		struct insn instruction;
		for (uint64_t at = waiting.items[--waiting.count];
		     at < body->size && body->states[at] == STARTS_INSTRUCTION &&
		     decode_at(body, at, &instruction);
		     at += instruction.length) {
			body->states[at] = STARTS_REACHED_INSTRUCTION;
			if (is_direct_jump(&instruction))
				complete &= vec_push(&waiting, target_of(&instruction, at));
			if (instruction.class == INSN_JUMP || instruction.class == INSN_RETURN)
				break;
		}
	}
	vec_free(&waiting);
	return complete;
}

/* The body around @offset, which has no states if it is unknown. False when out of memory. */
static bool read_body(struct image *image, uint64_t offset, struct body *out)
{
	struct unwind_entry entry = { 0 };
	if (!unwind_entry_at(image, offset, &entry)) {
		const struct symbol *symbol = image_symbol_at(image, offset);
		entry = symbol ? (struct unwind_entry){ .start = symbol->start, .end = symbol->end }
			       : (struct unwind_entry){ 0 };
	}
	size_t left;
	*out = (struct body){ .start = entry.start,
			      .size = entry.end - entry.start,
			      .code = image_code(image, entry.start, &left),
			      .is_all_code = entry.handlers || entry.continues_a_frame };
	if (!out->size || out->size > min_u64(left, LONGEST_BODY))
		return true;
	out->states = calloc(out->size, 1);
	if (!out->states)
		return false;
	if (mark_instructions(out))
		return mark_reached(out, 0);
	free(out->states);
	out->states = NULL;
	return true;
}

static bool is_surely_code(const struct body *body, uint64_t offset)
{
	uint64_t at = offset - body->start;
	return body->states && at < body->size &&
	       body->states[at] >=
		       (body->is_all_code ? STARTS_INSTRUCTION : STARTS_REACHED_INSTRUCTION);
}

static bool is_among(uint8_t byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

/* The kernel refuses some prefixes and what traps, and misreads VEX and EVEX opcodes. */
bool can_probe(const struct lone_file *file, uint64_t offset)
{
	size_t size;
	const uint8_t *code = image_code(file->image, offset, &size);
	struct insn instruction;
	if (!code || file->code->machine != EM_X86_64 ||
	    !x86_decode(code, size, CODE_MODE_64, &instruction) || insn_is_far(instruction.class))
		return false;
	while (is_among(*code, "\x64\x65\x66\x67\xf2\xf3"))
		code++;
	bool is_ud2 = code[0] == 0x0f && code[1] == 0x0b;
	return !is_ud2 && !is_among(*code, "\x26\x2e\x36\x3e\xf0\x62\xc4\xc5\xd5\x8e\xf4\xfa\xfb"
					   "\x6c\x6d\x6e\x6f\xe4\xe5\xe6\xe7\xec\xed\xee\xef");
}

/* The first instruction that takes a probe; none that is passed over moves the stack. ENDBR64 is
 * passed over because a push usually follows, which the kernel emulates instead of stepping it. */
static bool find_entry(const struct lone_file *file, uint64_t start, uint64_t *out)
{
	struct insn instruction;
	for (*out = start;; *out += instruction.length) {
		size_t size;
		const uint8_t *code = image_code(file->image, *out, &size);
		if (!code || file->code->machine != EM_X86_64 ||
		    !x86_decode(code, size, CODE_MODE_64, &instruction))
			return false;
		bool is_endbr = instruction.length == 4 && !memcmp(code, "\xf3\x0f\x1e\xfa", 4);
		if (!is_endbr && can_probe(file, *out))
			return true;
		if (instruction.class != INSN_PLAIN ||
		    (!is_endbr && *out + instruction.length >= function_end(file->image, start)))
			return false;
	}
}

/* Go has kept the goroutine in r14 since 1.17, and has marked code that does not with ".abi0". */
static bool is_go(const struct lone_file *file, uint64_t start)
{
	const struct symbol *symbol = image_symbol_at(file->image, start);
	const char *name = symbol ? image_symbol_linkage_name(file->image, symbol) : "";
	if (!binary_section_named(file->code, ".go.buildinfo").handle || !strchr(name, '.') ||
	    strstr(name, ".abi0"))
		return false;
	size_t count;
	const struct symbol *symbols = image_symbols(file->image, &count);
	for (size_t i = 0; i < count; i++)
		if (strstr(image_symbol_linkage_name(file->image, &symbols[i]), ".abi0"))
			return true;
	return false;
}

struct probe_search {
	const struct lone_file *file;
	const trigger_list *functions;
	probe_point_list *points;
	bool failed;

	/* Of the function in hand. */
	uint32_t language;	      /* PROBE_IN_GO or 0 */
	uint64_t bodies[MOST_BODIES]; /* an offset in each that its calls can end in */
	size_t body_count;
	bool needs_site;
};

static void add_point(struct probe_search *search, uint64_t offset, uint32_t roles)
{
	search->failed |= !vec_push(
		search->points,
		(struct probe_point){ .offset = offset, .roles = roles | search->language });
}

static bool enters_trigger(const struct probe_search *search, uint64_t target)
{
	uint64_t entry;
	vec_for_each(function, search->functions)
		if (target - function->start < function->end - function->start &&
		    find_entry(search->file, function->start, &entry) && target <= entry)
			return true;
	return false;
}

static void follow_jump(struct probe_search *search, uint64_t target)
{
	struct image *image = search->file->image;
	for (size_t i = 0; i < search->body_count; i++)
		if (function_end(image, search->bodies[i]) == function_end(image, target))
			return;
	if (search->body_count < MOST_BODIES)
		search->bodies[search->body_count++] = target;
	else
		search->needs_site = true;
}

static void add_exits(struct probe_search *search, uint64_t offset)
{
	AUTO(body_free) struct body body = { 0 };
	search->failed |= !read_body(search->file->image, offset, &body);
	if (!body.states || !body.states[offset - body.start]) {
		search->needs_site = true;
		return;
	}
	search->failed |= !mark_reached(&body, offset - body.start);

	struct insn instruction = { 0 };
	for (uint64_t at = body.start;
	     at - body.start < body.size && decode_at(&body, at - body.start, &instruction);
	     at += instruction.length) {
		uint64_t target = target_of(&instruction, at);
		bool returns = instruction.class == INSN_RETURN;
		bool loops = is_direct_jump(&instruction) && enters_trigger(search, target);
		bool leaves = is_direct_jump(&instruction) && target - body.start >= body.size;
		search->needs_site |= instruction.class == INSN_INDIRECT_JUMP;
		if (!returns && !loops && !leaves)
			continue;
		if (!is_surely_code(&body, at) || !can_probe(search->file, at)) {
			search->needs_site = true;
			continue;
		}
		if (returns || loops)
			add_point(search, at, returns ? PROBE_RETURN : PROBE_LOOP);
		uint64_t next = at + instruction.length;
		if (loops && instruction.class == INSN_CONDITIONAL && is_surely_code(&body, next) &&
		    can_probe(search->file, next))
			add_point(search, next, PROBE_LOOP_END);
		if (leaves)
			follow_jump(search, target);
	}
	/* It runs on into the next function. */
	search->needs_site |= insn_may_fall_through(instruction.class);
}

/* Of the direct calls within the file. The recorder learns the others as they come. */
static void add_return_sites(struct probe_search *search, uint64_t start)
{
	const struct binary *file = search->file->code;
	size_t count = 0;
	vec_for_each(segment, &file->segments) {
		if (!segment->executable || segment->offset > file->size)
			continue;
		uint64_t end =
			segment->offset + min_u64(segment->file_size, file->size - segment->offset);
		for (uint64_t at = segment->offset; at + CALL_LENGTH < end; at++) {
			uint64_t site = at + CALL_LENGTH;
			if (file->bytes[at] != CALL_OPCODE ||
			    site + (int32_t)load_u32(file->bytes + at + 1) != start)
				continue;
			if (count++ == MOST_RETURN_SITES)
				return;
			AUTO(body_free) struct body caller = { 0 };
			search->failed |= !read_body(search->file->image, at, &caller);
			if (is_surely_code(&caller, at) && is_surely_code(&caller, site) &&
			    can_probe(search->file, site))
				add_point(search, site, PROBE_RETURN_SITE);
		}
	}
}

static void add_function(struct probe_search *search, uint64_t start)
{
	uint64_t entry;
	if (!find_entry(search->file, start, &entry))
		return;
	search->language = is_go(search->file, start) ? PROBE_IN_GO : 0;
	search->bodies[0] = start;
	search->body_count = 1;
	search->needs_site = false;
	for (size_t i = 0; i < search->body_count; i++)
		add_exits(search, search->bodies[i]);
	/* Go's indirect jumps are all switches. */
	bool needs_site = search->needs_site && !search->language;
	add_point(search, entry, PROBE_ENTRY | (needs_site ? PROBE_NEEDS_SITE : 0));
	if (needs_site)
		add_return_sites(search, start);
}

static int compare_points(const void *a, const void *b)
{
	return compare_u64(((const struct probe_point *)a)->offset,
			   ((const struct probe_point *)b)->offset);
}

int find_probe_points(const struct lone_file *file, const trigger_list *functions,
		      struct hind_error *err, probe_point_list *out)
{
	struct probe_search search = { .file = file, .functions = functions, .points = out };
	vec_for_each(function, functions)
		add_function(&search, function->start);
	vec_sort(out, compare_points);
	size_t kept = 0;
	vec_for_each(point, out) {
		if (kept && out->items[kept - 1].offset == point->offset)
			out->items[kept - 1].roles |= point->roles;
		else
			out->items[kept++] = *point;
	}
	out->count = kept;
	return search.failed ? fail_memory(err) : 0;
}
