/* How records of trace are joined: snapshots, losses, pipes and bare streams. */
#include "pt/packet.h"
#include "support/machine.h"

static const struct machine_options snapshots = { .snapshots = true, .psb_period = 1024 };

static const struct text *trace_of(const struct machine *machine)
{
	return &machine->cpus[0].encoder.out;
}

static size_t psb_after(const struct machine *machine, size_t offset)
{
	const uint8_t *bytes = (const uint8_t *)trace_of(machine)->bytes;
	const uint8_t *psb = pt_find_psb(bytes + offset, trace_of(machine)->size - offset);
	assert_non_null(psb);
	return psb - bytes;
}

/* With an offset that says nothing, as once the ring has wrapped. */
static void save_wrapped(struct machine *machine, size_t from, size_t to)
{
	struct perf_auxtrace record = { .size = to - from,
					.offset = 0,
					.reference = machine->cpus[0].encoder.now,
					.idx = 0,
					.tid = -1,
					.cpu = 0 };
	perf_write_auxtrace(machine->writer, &record, trace_of(machine)->bytes + from);
}

/* The branches printed must be a start and an end of the walk, with some missing between. */
static void expect_one_hole(struct walker *walker)
{
	const char *whole = text_terminated(&walker->path), *printed = script_path("");
	size_t size = strlen(printed), head = 0;

	while (printed[head] && printed[head] == whole[head])
		head++;
	while (head && printed[head - 1] != '\n')
		head--;
	assert_in_range(size, walker->path.size / 2, walker->path.size - 1);
	assert_in_range(head, size / 10, size - size / 10);
	assert_same_lines(printed + head, whole + walker->path.size - (size - head));
}

static void overlapping_snapshots_are_decoded_once_whatever_their_padding(void **state)
{
	for (unsigned variant = 0; variant < 16; variant++) {
		AUTO_MACHINE struct machine machine;
		machine_begin_walk(&machine, snapshots, 15000);
		size_t padding = variant % 8, size = trace_of(&machine)->size;
		size_t cuts[][2] = { { 0, 5000 - padding },
				     { 2001, 8001 - padding },
				     { 5555, size } };

		for (size_t i = 0; i < COUNT_OF(cuts); i++)
			if (variant < 8)
				machine_save(&machine, 0, cuts[i][0], cuts[i][1]);
			else
				save_wrapped(&machine, cuts[i][0], cuts[i][1]);
		machine_end(&machine);
		machine_expect_decoded(&machine);
	}
}

static void an_overlap_needs_no_psb(void **state)
{
	AUTO_MACHINE struct machine machine;
	machine_begin_walk(&machine, snapshots, 15000);
	size_t psb = psb_after(&machine, 4000);
	machine_save(&machine, 0, 0, psb + 300);
	machine_save(&machine, 0, psb + 200, trace_of(&machine)->size);
	machine_end(&machine);
	machine_expect_decoded(&machine);
}

static void disjoint_snapshots_are_not_joined(void **state)
{
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(&machine, snapshots, 15000);
	machine_save(&machine, 0, 0, psb_after(&machine, 3000));
	machine_save(&machine, 0, 6001, trace_of(&machine)->size);
	machine_end(&machine);

	expect_one_hole(walker);
	assert_contains(run_ok("hindtrace info"), "no gaps");
}

/* The thread moves on to CPU 1, and each later snapshot saves the ring of CPU 0 unchanged. */
static void a_stale_buffer_adds_nothing(void **state)
{
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(
		&machine, (struct machine_options){ .cpus = 2, .snapshots = true }, 5000);
	for (int snapshot = 0; snapshot < 3; snapshot++) {
		machine_run(&machine, 1, walker, 3000);
		for (unsigned cpu = 0; cpu < 2; cpu++)
			machine_save(&machine, cpu, 0, machine.cpus[cpu].encoder.out.size);
	}
	machine_end(&machine);

	machine_expect_decoded(&machine);
	assert_string_equal(run_ok("hindtrace script --itrace=b -F tid,cpu | uniq | tr -d ' '"),
			    "100[000]\n100[001]\n");
}

static void expect_loss(size_t bytes)
{
	const char *info = run_ok("hindtrace info --json");
	assert_contains(info, "\"gaps\": 1,");
	assert_contains(info, "\"lost_data\": 1,");
	assert_contains(info, format("\"lost_bytes\": %zu,", bytes));
}

static void decoding_resumes_at_a_psb_after_a_missing_record(void **state)
{
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(&machine, (struct machine_options){ 0 }, 20000);
	machine_save(&machine, 0, 0, 4000);
	machine_save(&machine, 0, 5000, trace_of(&machine)->size);
	machine_end(&machine);

	expect_one_hole(walker);
	expect_loss(psb_after(&machine, 5000) - 4000);
}

static void trace_before_the_first_psb_is_lost(void **state)
{
	AUTO_MACHINE struct machine machine;
	machine_begin_walk(&machine, (struct machine_options){ 0 }, 20000);
	machine_save(&machine, 0, 1000, trace_of(&machine)->size);
	machine_end(&machine);
	expect_loss(psb_after(&machine, 1000) - 1000);
}

static void a_full_ring_is_lost_data(void **state)
{
	enum { KEPT = 4000, RESUMED = 5000 };
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(&machine, (struct machine_options){ 0 }, 20000);
	struct perf_origin origin = machine_origin(&machine, 0, walker);
	struct perf_auxtrace rest = { .size = trace_of(&machine)->size - RESUMED,
				      .offset = KEPT,
				      .reference = walker->now,
				      .idx = 0,
				      .tid = -1,
				      .cpu = 0 };

	perf_write_aux(
		machine.writer, &origin,
		&(struct perf_aux){ .offset = 0, .size = KEPT, .flags = AUX_FLAG_TRUNCATED });
	machine_save(&machine, 0, 0, KEPT);
	perf_write_auxtrace(machine.writer, &rest, trace_of(&machine)->bytes + RESUMED);
	machine_end(&machine);

	expect_one_hole(walker);
	expect_loss(psb_after(&machine, RESUMED) - RESUMED);
	struct outcome script = run("hindtrace script --itrace=e");
	assert_int_equal(script.status, 0);
	assert_contains(script.out, "cpu 0 pid 100 tid 100 ip 0 code 8: Lost trace data\n");
	assert_contains(script.err, "(lost data: 1)");
	assert_string_equal(run_ok("hindtrace script --itrace=e-l"), "");
}

/* The ring is full at @kept, and goes on with a TSC and what the trace has from @resumed. */
static void save_with_hole(struct machine *machine, const struct walker *walker, size_t kept,
			   size_t resumed, size_t first_size)
{
	const struct text *trace = trace_of(machine);
	struct perf_origin origin = machine_origin(machine, 0, walker);
	uint64_t tsc = walker->now << 8 | 0x19;
	AUTO_TEXT struct text ring = { 0 };

	text_bytes(&ring, trace->bytes, kept);
	text_bytes(&ring, &tsc, sizeof(tsc));
	text_bytes(&ring, trace->bytes + resumed, trace->size - resumed);
	perf_write_aux(machine->writer, &origin,
		       &(struct perf_aux){ .size = kept, .flags = AUX_FLAG_TRUNCATED });
	struct perf_auxtrace part = { .size = first_size, .reference = walker->now, .tid = -1 };
	perf_write_auxtrace(machine->writer, &part, ring.bytes);
	part.offset = first_size;
	part.size = ring.size - first_size;
	perf_write_auxtrace(machine->writer, &part, ring.bytes + first_size);
	machine_end(machine);
}

static void nothing_is_invented_wherever_a_full_ring_stops(void **state)
{
	/* The first buffer ends at the hole, with it in its padding, before it or after it. */
	static const int ends[] = { 0, -2, -500, 500 };

	for (size_t kept = 4000; kept < 4024; kept++) {
		for (size_t i = 0; i < COUNT_OF(ends); i++) {
			AUTO_MACHINE struct machine machine;
			struct walker *walker = machine_begin_walk(
				&machine, (struct machine_options){ .psb_period = 1024 }, 20000);
			save_with_hole(&machine, walker, kept, 5000, kept + ends[i]);
			expect_one_hole(walker);
			if (kept == 4000)
				expect_loss(sizeof(uint64_t) + psb_after(&machine, 5000) - 5000);
		}
	}
}

static void a_pipe_stream_is_read_saved_or_live(void **state)
{
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(
		&machine, (struct machine_options){ .cpus = 2, .pipe = true }, 20000);
	machine_run(&machine, 1, walker, 20000);
	machine_save_and_end(&machine);

	machine_expect_decoded(&machine);
	run_ok("hindtrace script --itrace=b >saved && "
	       "cat perf.data | hindtrace script --itrace=b -i - | cmp - saved");
}

static void a_raw_stream_is_decoded_with_the_images_given(void **state)
{
	AUTO_MACHINE struct machine machine;
	struct walker *walker =
		machine_begin_walk(&machine, (struct machine_options){ .cyc = true }, 60000);
	struct program library;
	program_write("lib:1", 9, &library);
	walker->base = 0x7f0000001000;
	machine_map(&machine, walker, &library);
	machine_run(&machine, 0, walker, 5000);
	write_file(scratch("trace.pt"), trace_of(&machine)->bytes, trace_of(&machine)->size);

	static const char *const bases[] = { "0x7f0000001000", "7f0000001000", "139637976731648" };
	for (size_t i = 0; i < COUNT_OF(bases); i++)
		assert_same_lines(
			script_path(format("--raw trace.pt --image program --image lib:1:%s",
					   bases[i])),
			text_terminated(&walker->path));

	struct outcome piped = run("cat trace.pt | hindtrace info --raw - --image program");
	assert_int_equal(piped.status, 0);
	assert_contains(piped.out, "name each program and library with --image");
	assert_contains(run_ok("cat trace.pt | hindtrace info --json --raw - --image program "
			       "--image lib:1:0x7f0000001000"),
			format("\"instructions\": %lu,", walker->instructions));
}

static void expect_refusal(const char *arguments, int status, const char *message)
{
	struct outcome outcome = run("hindtrace info %s", arguments);
	assert_int_equal(outcome.status, status);
	assert_contains(outcome.err, message);
}

static void bad_raw_input_is_refused(void **state)
{
	struct program program;
	program_write("program", 1, &program);
	run_ok("echo words >words && : >empty");

	expect_refusal("--raw words --image program", 1, "words has no PSB");
	expect_refusal("--raw empty --image program", 1, "empty has no PSB");
	expect_refusal("--raw absent --image program", 1, "absent");
	expect_refusal("--raw words --image absent", 1, "--image absent:");
	expect_refusal("--raw empty --image words", 1, "--image words:");
	expect_refusal("--image program", 2, "only with --raw");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overlapping_snapshots_are_decoded_once_whatever_their_padding),
		cmocka_unit_test(an_overlap_needs_no_psb),
		cmocka_unit_test(disjoint_snapshots_are_not_joined),
		cmocka_unit_test(a_stale_buffer_adds_nothing),
		cmocka_unit_test(decoding_resumes_at_a_psb_after_a_missing_record),
		cmocka_unit_test(trace_before_the_first_psb_is_lost),
		cmocka_unit_test(a_full_ring_is_lost_data),
		cmocka_unit_test(nothing_is_invented_wherever_a_full_ring_stops),
		cmocka_unit_test(a_pipe_stream_is_read_saved_or_live),
		cmocka_unit_test(a_raw_stream_is_decoded_with_the_images_given),
		cmocka_unit_test(bad_raw_input_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
