/* Makes recordings for python/test_frames.py and python/test_spark.py, and runs those. */
#include "support/spe.h"
#include "support/translation.h"

/* Gives the start of a line that runs a group of tests. */
static const char *need_spark_environment(void)
{
	const char *folder = getenv("HINDTRACE_SPARK");

	need_full_run();
	/* Python cannot load a library that has sanitizers. */
	need_plain_build();
	if (!folder)
		skip_test("HINDTRACE_SPARK names no folder with pyspark");
	/* The module in the build folder finds its library there, also on an executor. */
	return format("PYTHONPATH='" BUILD_DIR "/python:" SOURCE_DIR "/python' "
		      "PYSPARK_PYTHON='%s/bin/python' SPARK_LOCAL_IP=127.0.0.1 "
		      "SPARK_LOCAL_HOSTNAME=127.0.0.1 SPARK_SCALA_VERSION=2.13 "
		      "'%s/bin/python' -m unittest",
		      folder, folder);
}

static void given_recordings(void)
{
	need_translation();
	need_program("cc");
	if (!access(scratch("spe.data"), F_OK))
		return;
	run_ok("cc -O1 -g -fno-optimize-sibling-calls -o app '" SOURCE_DIR
	       "/tests/programs/fleet_app.c'");
	run_ok(TRANSLATE " ./app 1");
	run_ok("mv '%s' spe.data", spe_random_recording(1, NEOVERSE_N1, 300));
}

static void arrow_and_pandas(void **state)
{
	const char *unittest = need_spark_environment();
	given_recordings();
	run_ok("%s test_frames", unittest);
}

static void spark(void **state)
{
	const char *unittest = need_spark_environment();
	need_heavy_program("java");
	need_program("readelf");
	given_recordings();

	run_ok("mkdir fleet; echo notes >fleet/README; "
	       "readelf -n app | awk '/Build ID/ { print $3 }' >build_id");
	for (int i = 1; i <= 2; i++)
		run_ok(TRANSLATE
		       " -o one.data ./app %d; hindtrace archive -i one.data -o fleet/%d.tar.zst",
		       i * 15, i);
	/* Archives need nothing else. */
	run_ok("mv app kept; rm -r .debug; %s test_spark", unittest);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(arrow_and_pandas),
					    cmocka_unit_test(spark) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
