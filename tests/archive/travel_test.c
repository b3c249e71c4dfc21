/* An archive gives what its recording gave, whatever has become of the files since. */
#include <netinet/in.h>

#include "support/kernel.h"
#include "support/spe.h"

static const char *const commands[] = {
	"info",
	"info --json",
	"dump",
	"report",
	"script --header --itrace=be -F+srcline",
	"export --format folded",
	"inject --itrace=i1000i -o -",
};

/* Each command's exit status, messages and the digest of its output. Only a folder has a kallsyms
 * that inject can point to. */
static const char *results(const char *arguments)
{
	const char *all = "";

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		/* dump warns of the options that follow the input. */
		const char *options = strcmp(commands[i], "dump") ? NULL : strstr(arguments, " --");
		int length = (int)(strlen(arguments) - (options ? strlen(options) : 0));
		all = format("%s%s: %s", all, commands[i],
			     run_ok("{ hindtrace %s %.*s 2>&1 >output && echo 0 || echo $?; } | "
				    "sed '/read it with --kallsyms/d'; cksum <output",
				    commands[i], length, arguments));
	}
	return all;
}

/* Gives the messages of packing. */
static const char *expect_same_after(const char *arguments, const char *change)
{
	const char *expected = results(arguments);
	run_ok("hindtrace dump %s >/dev/null", arguments);
	const char *messages = run_ok("hindtrace archive %s -o packed 2>&1", arguments);
	run_ok("%s", change);
	assert_same_lines(results("-i packed"), expected);
	return messages;
}

static void record_subject(const char *flags, const char *preparation)
{
	need_program("qemu-x86_64");
	run_ok("rm -rf .debug perf.data* subject* && cc -g -O1 -pthread %s -o subject " SOURCE_DIR
	       "/tests/programs/api_subject.c && %s && hindtrace record --emulate -- ./subject",
	       flags, preparation);
}

static void expect_source_lines(const char *arguments)
{
	assert_contains(run_ok("hindtrace script --itrace=b -F ip,srcline %s", arguments),
			"api_subject.c:");
}

#define REBUILD "rm perf.data subject* && echo 'int main() {}' | cc -x c -o subject -"

static void programs_may_be_rebuilt_with_or_without_build_ids(void **state)
{
	static const char *const flags[] = { "-Wl,--build-id", "-Wl,--build-id=none" };

	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		record_subject(flags[i], "true");
		assert_null(strstr(expect_same_after("-i perf.data", REBUILD), "not packed"));
		expect_source_lines("-i packed");
	}
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		assert_int_equal(run("hindtrace %s -i packed >output", commands[i]).status, 0);
}

static void debug_and_dwz_files_travel(void **state)
{
	need_heavy_program("dwz");
	need_program("zstd");
	record_subject("",
		       "cp subject subject2 && dwz -m subject.dwz subject subject2 && "
		       "objcopy --only-keep-debug --compress-debug-sections subject subject.debug "
		       "&& objcopy --strip-all --add-gnu-debuglink=subject.debug subject");
	expect_same_after("-i perf.data", REBUILD);
	expect_source_lines("-i packed");

	const char *members = run_ok("tar -tf packed");
	assert_contains(members, "-debug-subject\n");
	assert_contains(members, "-dwz-");
	assert_contains(members, "\nperf.data\n");
}

static void what_was_missing_is_named_and_stays_missing(void **state)
{
	record_subject("", "true");
	run_ok("rm -rf .debug && mv subject hidden");
	const char *messages = expect_same_after("-i perf.data", "mv hidden subject");
	assert_contains(messages, format("not packed: %s: no file has", scratch("subject")));
	expect_source_lines("-i packed --symfs .");
}

static void packing_an_archive_again_changes_nothing(void **state)
{
	record_subject("", "true");
	run_ok("hindtrace archive && rm subject perf.data && "
	       "cat perf.data.tar.zst | hindtrace archive -i - -o - | cmp - perf.data.tar.zst");
}

static void record_kernel(void)
{
	struct story story;
	kernel_begin(&story, (struct kernel_options){ 0 });
	kernel_trace(&story, "psb tsc:1000 mode.64 fup:@first psbend tip:@entry_SYSCALL_64 "
			     "tsc:1100 tip:@demo_ioctl tnt:T fup:@demo_cold pgd");
	kernel_end(&story);
}

static void kernels_and_modules_travel_in_every_form(void **state)
{
	static const char *const forms[] = {
		"-i with-kcore",
		"-i story.data --kallsyms kcore_dir/kallsyms",
		"-i story.data --vmlinux vmlinux",
	};
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		record_kernel();
		run_ok("cp demo.ko plain.ko && gzip <plain.ko >demo.ko");
		expect_same_after(forms[i], "mkdir away && mv vmlinux demo.ko first kcore_dir "
					    "with-kcore story.data away");
		assert_contains(script_words("-i packed --itrace=b -F ip,sym"), "demo_ioctl");
		run_ok("mv away/* . && rmdir away && mv plain.ko demo.ko");
	}
}

static void perf_maps_travel(void **state)
{
	struct story story;
	kernel_begin(&story, (struct kernel_options){ .user_only = true });
	story_mmap(&story, 0x7f0000000000, 0x1000, "//anon");
	kernel_trace(&story, "psb tsc:1200 mode.64 psbend pge:@at.call tip:7f0000000000 pgd");
	kernel_end(&story);
	run_ok("mkdir -p root/tmp && install -D first root%s && "
	       "echo '7f0000000000 10 hot' >root/tmp/perf-100.map",
	       scratch("first"));

	expect_same_after("-i story.data --symfs root", "rm -r root");
	assert_contains(script_words("-i packed --itrace=b -F addr,sym,ip"), "hot");
}

static void recordings_by_perf_travel_in_every_form(void **state)
{
	static const char *const forms[] = { "-o perf.data", "--threads -o perf.data",
					     "-z -o perf.data", "-o - >perf.data" };
	need_perf();
	record_subject("", "true");
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		if (run("rm -rf perf.data* && perf record -e cpu-clock:u -c 20000 %s ./subject",
			forms[i])
			    .status)
			skip_test("perf cannot record here");
		expect_same_after("-i perf.data", "rm -rf perf.data .debug && mv subject hidden");
		run_ok("mv hidden subject");
	}
}

static void spe_travels(void **state)
{
	const char *path = spe_random_recording(1, NEOVERSE_N1, 100);

	expect_same_after(format("-i %s", path), format("rm %s", path));
}

static void input_is_never_replaced(void **state)
{
	record_kernel();
	assert_int_equal(run("hindtrace archive -i story.data -o story.data").status, 2);
	assert_int_equal(run("hindtrace archive -i - -o story.data <story.data").status, 2);
	assert_int_equal(run("hindtrace archive -i with-kcore -o with-kcore/data").status, 2);
	assert_int_equal(run("hindtrace inject --itrace -i with-kcore -o with-kcore/data").status,
			 2);
}

static unsigned unused_port(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = 0,
				       .sin_addr = { .s_addr = htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0 || bind(fd, (void *)&address, size) || getsockname(fd, (void *)&address, &size))
		skip_test("there is no loopback interface");
	return ntohs(address.sin_port);
}

/* Serves the folder `served` on loopback while @command runs. An older server listens on every
 * interface, so it gets a network of its own that has no other. */
static const char *with_debuginfod(const char *command)
{
	bool takes_address = strstr(run_ok("debuginfod --help"), "--listen-address");
	if (!takes_address && run("unshare -rn ip link set lo up").status)
		skip_test("this debuginfod cannot be kept to loopback without a network namespace");

	const char *script = format(
		"port=%u; debuginfod -F -d :memory: -p $port %s served 2>log & "
		"server=$!; trap 'kill $server' EXIT; "
		"export DEBUGINFOD_URLS=http://127.0.0.1:$port no_proxy=127.0.0.1 "
		"DEBUGINFOD_CACHE_PATH=$PWD/cache; "
		"has() { debuginfod-find $1 served/subject >/dev/null 2>&1; }; "
		"for try in $(seq 300); do kill -0 $server || exit; rm -rf cache; "
		"has executable && has debuginfo && break; sleep 0.1; done; rm -rf cache; %s",
		unused_port(), takes_address ? "--listen-address=127.0.0.1" : "", command);
	write_text("serve.sh", script);
	return run_ok(takes_address ? "sh -e serve.sh"
				    : "unshare -rn sh -c 'ip link set lo up && sh -e serve.sh'");
}

static void debuginfod_gives_missing_programs_and_debug_files(void **state)
{
	need_heavy_program("debuginfod");
	record_subject("", "objcopy --only-keep-debug subject subject.debug && strip subject");
	run_ok("rm -rf .debug && mkdir served && mv subject subject.debug served");
	assert_contains(run_expecting(0, "hindtrace info").err, "no file has build id");

	assert_contains(with_debuginfod("hindtrace archive -o packed && rm -r cache && "
					"hindtrace script --itrace=b -F ip,srcline"),
			"api_subject.c:");
	expect_source_lines("-i packed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(programs_may_be_rebuilt_with_or_without_build_ids),
		cmocka_unit_test(debug_and_dwz_files_travel),
		cmocka_unit_test(what_was_missing_is_named_and_stays_missing),
		cmocka_unit_test(packing_an_archive_again_changes_nothing),
		cmocka_unit_test(kernels_and_modules_travel_in_every_form),
		cmocka_unit_test(perf_maps_travel),
		cmocka_unit_test(recordings_by_perf_travel_in_every_form),
		cmocka_unit_test(spe_travels),
		cmocka_unit_test(input_is_never_replaced),
		cmocka_unit_test(debuginfod_gives_missing_programs_and_debug_files),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
