/* Real runtimes, which pre-empt by signals, fault on purpose and patch their own code. Their traces
 * are too long for perf in a test, so it decodes only a snapshot. */
#include "support/translation.h"

static void check_runtime(const char *command, const char *output)
{
	struct outcome outcome = run(TRANSLATE " -- %s", command);
	assert_string_equal(outcome.err, "");
	assert_string_equal(outcome.out, output);
	assert_int_equal(outcome.status, 0);
	assert_contains(run_ok("hindtrace info"), "no gaps, 0% of the trace lost");
	assert_string_equal(run_ok(TRANSLATE " -S128K -- %s", command), output);
	assert_decodes();
}

static void go_preempts_a_tight_loop(void **state)
{
	need_translation();
	need_heavy_program("go");
	write_text("main.go", "package main\nimport (\"fmt\"; \"runtime\"; \"time\")\n"
			      "func main() {\n"
			      "	runtime.GOMAXPROCS(1)\n"
			      "	go func() { for {} }()\n"
			      "	time.Sleep(time.Millisecond); runtime.GC()\n"
			      "	defer func() { fmt.Println(recover() != nil) }()\n"
			      "	var p *int; *p = 1\n"
			      "}\n");
	run_ok("GOCACHE=$PWD/cache go build -o preempt main.go");
	check_runtime("./preempt", "true\n");
}

static void the_jvm_compiles_and_catches(void **state)
{
	need_translation();
	need_heavy_program("javac");
	write_text(
		"Main.java",
		"public class Main {\n"
		"	static int length(int[] a) { return a.length; }\n"
		"	static int deep(int n) { return deep(n + 1) + 1; }\n"
		"	public static void main(String[] arguments) {\n"
		"		long sum = 0; int[] some = new int[3];\n"
		"		for (int i = 1; i <= 300000; i++)\n"
		"			try { sum += length(i % 100000 == 0 ? null : some); }\n"
		"			catch (NullPointerException e) { sum += 1000; System.gc(); }\n"
		"		try { deep(0); } catch (StackOverflowError e) { sum++; }\n"
		"		System.out.println(sum);\n"
		"	}\n}\n");
	run_ok("javac Main.java");
	check_runtime("java -Xbatch -Xmx64m Main", "902992\n");
}

static void node_optimises_and_gives_up(void **state)
{
	need_translation();
	need_heavy_program("node");
	write_text("main.js", "function add(a, b) { return a + b; }\nlet sum = 0;\n"
			      "for (let i = 0; i < 2e6; i++) sum = add(sum, i & 3);\n"
			      "console.log(add(String(sum), /b+/.exec('abbc')[0]));\n");
	check_runtime("node main.js", "3000000bb\n");
}

static void python_has_threads_signals_and_children(void **state)
{
	need_translation();
	need_program("/usr/bin/python3");
	write_text("main.py",
		   "import os, signal, subprocess, threading\n"
		   "signal.signal(signal.SIGUSR1, lambda *_: print('signal'))\n"
		   "other = threading.Thread(target=lambda: print(sum(range(10000))))\n"
		   "other.start(); other.join(); os.kill(os.getpid(), signal.SIGUSR1)\n"
		   "print(subprocess.check_output(['echo', 'child'], text=True), end='')\n");
	check_runtime("/usr/bin/python3 -S main.py", "49995000\nsignal\nchild\n");
}

static void redis_serves_and_forks(void **state)
{
	need_translation();
	need_heavy_program("redis-server");
	write_text("session",
		   "redis-server --port 0 --unixsocket socket >log &\n"
		   "until redis-cli -s socket ping >/dev/null 2>&1; do sleep 0.05; done\n"
		   "redis-cli -s socket -r 500 incr hits | tail -1\n"
		   "redis-cli -s socket bgsave\n"
		   "until redis-cli -s socket info | grep -q rdb_bgsave_in_progress:0\n"
		   "do sleep 0.05; done\n"
		   "redis-cli -s socket shutdown nosave; wait; rm dump.rdb\n");
	check_runtime("sh session", "500\nBackground saving started\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(go_preempts_a_tight_loop),
		cmocka_unit_test(the_jvm_compiles_and_catches),
		cmocka_unit_test(node_optimises_and_gives_up),
		cmocka_unit_test(python_has_threads_signals_and_children),
		cmocka_unit_test(redis_serves_and_forks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
