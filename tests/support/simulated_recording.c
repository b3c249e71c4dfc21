#include "support/simulated_recording.h"

#include "support/ptgen.h"
#include "support/spe.h"

void given_pt_machine(unsigned cpus)
{
	need_program("perf");
	fake_machine(cpus);
	fake_pt();
}

void given_one_thread(void)
{
	given_pt_machine(1);
	run_ok("'%s' -o one.data --list --psb 2048 -- seq -f %%g 700 >/dev/null && "
	       "mv one.data.*.branches truth",
	       need_ptgen());
}

void given_spe_machine(void)
{
	run_spegen("spe", "--records 2000 --cpus 1");
	fake_machine(1);
	fake_spe();
	run_ok("hindtrace script -i spe.data --itrace=i1i -F ip,addr,weight >truth");
}

int record_fake_task(const char *events, struct record_request request, const struct kernel *kernel,
		     struct hind_error *err, struct hardware_result *result)
{
	struct hardware_options options = { .kernel = kernel,
					    .output = scratch("perf.data"),
					    .command_line = (const char *[]){ "test", NULL } };
	struct plan *plan;
	request.pids = format("%d", FAKE_TASK);
	assert_ok(fake_plan(request, events, false, err, &plan), err);
	return hardware_record(plan, &options, err, result);
}

uint64_t expect_part_of_the_truth(const char *decoder)
{
	run_ok("%s script --itrace=b -F ip,addr | awk '$1 != \"0\" && $3 != \"0\" { print $1, $3 }' "
	       ">part",
	       decoder);
	assert_string_equal(run_ok("tail -n 100 part"), run_ok("tail -n 100 truth"));
	run_ok("awk '{ do if ((getline line <\"truth\") <= 0) exit 1; while (line != $0) }' part");
	return strtoull(run_ok("wc -l <part"), NULL, 10);
}

uint64_t true_branches(void)
{
	return strtoull(run_ok("wc -l <truth"), NULL, 10);
}
