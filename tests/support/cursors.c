#include "support/cursors.h"

#include "support/emulation.h"
#include "support/machine.h"

struct hind_recording *open_recording(const char *path, const struct hind_options *options)
{
	struct hind_recording *recording = NULL;
	struct hind_error err;

	assert_ok(hind_open(path, options, &err, &recording), &err);
	return recording;
}

struct hind_cursor *open_cursor(struct hind_recording *recording, enum hind_kind kind,
				struct hind_cursor_options options)
{
	struct hind_cursor *cursor = NULL;
	struct hind_error err;

	options.size = sizeof(options);
	assert_ok(hind_cursor_open(recording, kind, &options, &err, &cursor), &err);
	return cursor;
}

struct text read_to_end(struct hind_cursor *cursor, size_t item_size, size_t batch)
{
	/* No larger than it is said to be, so that a sanitizer sees a write past it. */
	AUTO_FREE void *room = malloc(batch * item_size);
	struct text items = { 0 };
	struct hind_error err;
	ptrdiff_t count;

	while ((count = hind_cursor_read(cursor, room, batch, item_size, &err)) > 0) {
		assert_true((size_t)count <= batch);
		text_bytes(&items, room, count * item_size);
	}
	assert_ok((int)count, &err);
	assert_int_equal(hind_cursor_read(cursor, room, batch, item_size, &err), 0);
	return items;
}

struct text read_all(struct hind_recording *recording, enum hind_kind kind, size_t item_size)
{
	AUTO_CURSOR *cursor = open_cursor(recording, kind, (struct hind_cursor_options){ 0 });
	return read_to_end(cursor, item_size, 500);
}

void write_busy_recording(uint64_t seed, bool cyc, unsigned slices)
{
	enum { CPUS = 3, THREADS = 5 };
	AUTO_MACHINE struct machine machine;

	machine_begin(&machine,
		      (struct machine_options){
			      .seed = seed, .cpus = CPUS, .cyc = cyc, .psb_period = 1024 });
	program_write("program", seed, &machine.program);
	const struct walker *first = machine_spawn(&machine, "busy", &machine.program);
	for (unsigned i = 1; i < THREADS; i++)
		machine_fork(&machine, first, i % 2);
	for (unsigned i = 0; i < slices; i++)
		machine_run(&machine, random_below(&seed, CPUS),
			    &machine.walkers[random_below(&seed, THREADS)],
			    1 + random_below(&seed, 600));
	machine_save_and_end(&machine);
}

void record_subject(void)
{
	need_emulation();
	run_ok("test -e subject.data || { cc -O1 -g -no-pie -pthread -o subject '%s' && " RECORD
	       " -o subject.data -- ./subject; }",
	       SOURCE_DIR "/tests/programs/api_subject.c");
}
