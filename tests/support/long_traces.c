#include "support/long_traces.h"

#include "support/machine.h"
#include "support/ptgen.h"
#include "support/translation.h"

void write_long_walk(uint64_t seed, bool clock_goes_back)
{
	enum { CPUS = 3, THREADS = 5, SLICES = 500, PADDING = 12 << 10, STEP_BACK = 300000 };
	AUTO_MACHINE struct machine machine;

	machine_begin(&machine,
		      (struct machine_options){
			      .seed = seed, .cpus = CPUS, .cyc = seed % 2, .psb_period = 256 });
	program_write("program", seed, &machine.program);
	const struct walker *first = machine_spawn(&machine, "busy", &machine.program);
	for (unsigned i = 1; i < THREADS; i++)
		machine_fork(&machine, first, i % 2);
	for (unsigned i = 1; i <= SLICES; i++) {
		unsigned cpu = random_below(&seed, CPUS);
		struct pt_encoder *encoder = &machine.cpus[cpu].encoder;
		/* The last thread is not seen again after a while. */
		struct walker *walker =
			&machine.walkers[random_below(&seed, THREADS - (i > SLICES / 3))];
		if (clock_goes_back && i % 120 == 0) {
			encoder->now -= STEP_BACK;
			walker->now = encoder->now;
		}
		machine_run(&machine, cpu, walker, 1 + random_below(&seed, 200));
		text_repeat(&encoder->out, 0, PADDING);
	}
	machine_save_and_end(&machine);
}

static void need_windows(void)
{
	need_program("cc");
	run_ok("test -e windows || cc -O1 -g -fno-optimize-sibling-calls -pthread -o windows '" SOURCE_DIR
	       "/tests/programs/api_windows.c' " STEADY_THREADS);
}

void write_long_ptgen(const char *options)
{
	need_windows();
	if (access(scratch("windows.flow"), F_OK))
		ptgen_log("windows.flow", "./windows");
	run_ok("'%s' -o perf.data --flow windows.flow %s", need_ptgen(), options);
}

void write_long_emulated(void)
{
	need_emulation();
	need_windows();
	run_ok(RECORD " -q ./windows forks");
}

void write_long_translated(void)
{
	need_translation();
	need_windows();
	run_ok(TRANSLATE " ./windows forks");
}
