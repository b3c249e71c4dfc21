#include "support/flow_fixture.h"

#include <inttypes.h>

#include "pt/flow.h"
#include "pt/note.h"
#include "pt/packet_text.h"
#include "support/packets.h"

enum view { VIEW_BRANCHES, VIEW_EVENTS, VIEW_TIMES, VIEW_INSTRUCTIONS };

struct telling {
	enum view view;
	struct text text;
	uint64_t instructions;
	bool has_begun;
};

int fixture_create(void **state)
{
	struct fixture *f = *state = calloc(1, sizeof(*f));
	if (!f)
		return -1;
	f->setup = pt_setup_raw();
	return image_set_create(NULL, NULL, &f->images);
}

int fixture_destroy(void **state)
{
	struct fixture *f = *state;
	image_set_destroy(f->images);
	vec_free(&f->mappings);
	text_free(&f->packets);
	free(f);
	return 0;
}

void given_code(struct fixture *f, uint64_t address, const char *hex)
{
	AUTO_TEXT struct text code = { 0 };
	const char *path = scratch(format("code-%zu", f->mappings.count));

	append_hex(&code, hex);
	write_file(path, code.bytes, code.size);
	struct mapping mapping = { .start = address,
				   .end = address + code.size,
				   .image = image_set_add(f->images, IMAGE_FILE, path, NULL),
				   .executable = true };
	assert_true(mapping.image && vec_push(&f->mappings, mapping));
}

void given_packets(struct fixture *f, const char *words)
{
	f->packets.size = 0;
	append_packets(&f->packets, words);
}

static const char *branch_name(uint16_t flags)
{
	static const struct {
		uint16_t flags;
		const char *name;
	} names[] = {
		{ BRANCH_TX_ABORT, "abort" },
		{ BRANCH_VM_ENTRY, "vmentry" },
		{ BRANCH_VM_EXIT, "vmexit" },
		{ BRANCH_ASYNC | BRANCH_INTERRUPT, "interrupt" },
		{ BRANCH_ASYNC, "async" },
		{ BRANCH_CALL | BRANCH_INTERRUPT, "int" },
		{ BRANCH_RETURN | BRANCH_INTERRUPT, "iret" },
		{ BRANCH_CALL | BRANCH_SYSCALL, "syscall" },
		{ BRANCH_RETURN | BRANCH_SYSCALL, "sysret" },
		{ BRANCH_CALL, "call" },
		{ BRANCH_RETURN, "ret" },
		{ BRANCH_CONDITIONAL, "jcc" },
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if ((flags & names[i].flags) == names[i].flags)
			return names[i].name;
	return "jmp";
}

/* Starts an item. False if that is all that the view shows of it. */
static bool start_item(struct telling *telling, uint64_t time)
{
	if (telling->view == VIEW_INSTRUCTIONS)
		return false;
	text_string(&telling->text, telling->text.size ? ", " : "");
	if (telling->view == VIEW_TIMES)
		text_hex(&telling->text, time, 0);
	return telling->view != VIEW_TIMES;
}

static void tell_branch(struct telling *telling, uint64_t time, uint64_t from, uint64_t to,
			uint16_t flags)
{
	if (!start_item(telling, time))
		return;
	if (flags & BRANCH_TRACE_BEGIN)
		text_printf(&telling->text, "begin %" PRIx64, to);
	else
		text_printf(&telling->text, "%s%s%s %" PRIx64 ">%" PRIx64, branch_name(flags),
			    flags & BRANCH_TRACE_END ? "+end" : "",
			    flags & BRANCH_IN_TX ? "+tx" : "", from, to);
}

static void tell_note(struct telling *telling, const struct trail_event *event)
{
	AUTO_TEXT struct text packet = { 0 };

	if (telling->view != VIEW_EVENTS || pt_note(event).type == PT_PSB)
		return;
	struct pt_packet note = pt_note(event);
	pt_packet_describe(&packet, &note);
	const char *name = text_terminated(&packet);
	start_item(telling, event->time);
	text_printf(&telling->text, "%.*s %" PRIx64, (int)strcspn(name, " "), name, event->ip);
}

static void tell_event(struct telling *telling, const struct trail_event *event)
{
	static const char *const causes[GAP_CAUSE_COUNT] = {
		[GAP_BAD_PACKET] = "bad-packet", [GAP_NO_CODE] = "no-code",
		[GAP_MISMATCH] = "mismatch",	 [GAP_OVERFLOW] = "overflow",
		[GAP_ENDLESS_LOOP] = "loop",
	};

	if (event->kind == TRAIL_BRANCH && (telling->has_begun || !event->branch.at_psb))
		tell_branch(telling, event->time, event->branch.from, event->branch.to,
			    event->branch.flags);
	else if (event->kind == TRAIL_GAP && start_item(telling, event->time))
		text_printf(&telling->text, "%s %" PRIx64, causes[event->gap.cause], event->ip);
	else if (event->kind == TRAIL_NOTE)
		tell_note(telling, event);
	telling->has_begun |= event->kind == TRAIL_BRANCH || event->kind == TRAIL_GAP;
}

static void tell_row(struct telling *telling, const struct trail *trail,
		     const struct trail_event *next)
{
	const struct trail_event *before = next - 1;
	uint64_t time = before->time, instructions = 0;

	for (uint32_t at = before->visits; at < next->visits; at++) {
		const struct run_visit *visit = &trail->visits.items[at];
		const struct run *run = visit->run;
		for (unsigned i = 0; i < run->count; i++) {
			const struct block *block = run->blocks[i];
			uint64_t to = i + 1 < run->count ? run->blocks[i + 1]->ip
							 : visit_destination(trail, visit, next);
			time = i < run->timed_block ? time : visit->time;
			instructions += block->instructions;
			if (run->taken >> i & 1)
				tell_branch(telling, time, block_last_ip(block), to,
					    branch_flags_of(block->class) | before->context.flags);
		}
	}
	assert_int_equal(instructions, next->instructions - before->instructions);
	telling->instructions += instructions;
}

struct trial {
	const struct fixture *fixture;
	const struct system *system;
	bool plain, cut;
	struct text stream;
};

static void decode_chunk(const struct trial *trial, const struct stream_part *chunk,
			 struct telling *telling)
{
	struct trail_wants wants = { .visits = true, .precise_time = true, .plain = trial->plain };
	struct pt_flow *flow = pt_flow_create(&trial->fixture->setup, trial->system, wants, chunk);
	struct pt_shared_graph *shared =
		pt_shared_graph_create(&wants, trial->fixture->setup.switch_ip);
	struct pt_graph *graph = pt_graph_create(shared, 0, wants.annotator);
	struct trail trail = { 0 };
	struct hind_error err;

	assert_true(flow && graph);
	while (!pt_flow_finished(flow)) {
		uint64_t from, to, size = trial->stream.size;
		pt_flow_next_window(flow, &from, &to);
		struct pt_window window = { .bytes = (const uint8_t *)trial->stream.bytes + from,
					    .offset = from,
					    .size = min_u64(to, size) - from,
					    .is_last = to >= size };
		assert_ok(pt_flow_start_trail(flow, graph, &window, &err, &trail), &err);
		assert_ok(pt_flows_decode(&flow, 1, &err), &err);
		for (size_t i = 1; i < trail.events.count; i++) {
			tell_row(telling, &trail, &trail.events.items[i]);
			tell_event(telling, &trail.events.items[i]);
		}
		trail_reset(&trail);
	}
	trail_free(&trail);
	pt_graph_destroy(graph);
	pt_shared_graph_release(shared);
	pt_flow_destroy(flow);
}

static uint64_t next_psb(const struct text *stream, uint64_t from)
{
	const uint8_t *bytes = (const uint8_t *)stream->bytes;
	const uint8_t *psb = pt_find_psb(bytes + from, stream->size - from);
	return psb ? (uint64_t)(psb - bytes) : stream->size;
}

static const char *tell(struct trial *trial, enum view view)
{
	struct text *stream = &trial->stream;
	struct telling telling = { .view = view };

	/* The tuned path leaves the last bytes of a stream to the plain one. */
	text_bytes(stream, trial->fixture->packets.bytes, trial->fixture->packets.size);
	text_repeat(stream, '\0', PT_LONGEST_PACKET + PT_WINDOW_SLACK);
	stream->size -= PT_WINDOW_SLACK;

	struct stream_part chunk = { .cpu = -1, .start = next_psb(stream, 0) };
	for (chunk.warm_up = chunk.start; chunk.start < stream->size; chunk.follows_on = true) {
		chunk.end = trial->cut ? next_psb(stream, chunk.start + PT_PSB_SIZE) : stream->size;
		decode_chunk(trial, &chunk, &telling);
		chunk.warm_up = chunk.start;
		chunk.start = chunk.end;
	}
	if (view == VIEW_INSTRUCTIONS)
		text_unsigned(&telling.text, telling.instructions, 0);

	const char *told = format("%s", text_terminated(&telling.text));
	text_free(&telling.text);
	text_free(stream);
	return told;
}

static void expect(const struct fixture *f, enum view view, const char *expected)
{
	struct system *system;
	struct hind_error err;

	assert_ok(system_build_fixed("test", f->mappings.items, f->mappings.count, &err, &system),
		  &err);
	for (int way = 0; way < 4; way++) {
		struct trial trial = {
			.fixture = f, .system = system, .plain = !(way & 1), .cut = way & 2
		};
		const char *told = tell(&trial, view);
		if (strcmp(told, expected) != 0)
			fail_test("the %s path%s gave\n  %s\nand not\n  %s",
				  trial.plain ? "plain" : "tuned",
				  trial.cut ? ", cut at each PSB," : "", told, expected);
	}
	system_destroy(system);
}

void expect_branches(struct fixture *f, const char *expected)
{
	expect(f, VIEW_BRANCHES, expected);
}

void expect_events(struct fixture *f, const char *expected)
{
	expect(f, VIEW_EVENTS, expected);
}

void expect_times(struct fixture *f, const char *expected)
{
	expect(f, VIEW_TIMES, expected);
}

void expect_instructions(struct fixture *f, uint64_t count)
{
	expect(f, VIEW_INSTRUCTIONS, format("%" PRIu64, count));
}
