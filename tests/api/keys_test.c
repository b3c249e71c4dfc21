/* The keys of functions, across recordings and builds. */
#include "support/cursors.h"
#include "support/ptgen.h"
#include "support/story.h"
#include "support/translation.h"

#define PROGRAMS "'" SOURCE_DIR "/tests/programs/namesakes/'"

/* A recording's table of functions. */
struct rows {
	struct hind_recording *recording;
	struct text items;
};

static void rows_free(struct rows *rows)
{
	hind_close(rows->recording);
	text_free(&rows->items);
}

#define AUTO_ROWS AUTO(rows_free) struct rows

static struct rows rows_with(const char *path, struct hind_options options)
{
	options.size = sizeof(options);
	struct hind_recording *recording = open_recording(path, &options);
	return (struct rows){ recording,
			      read_all(recording, HIND_FUNCTIONS, sizeof(struct hind_function)) };
}

static struct rows rows_of(const char *recorder, const char *command)
{
	run_ok("%s -o perf.data -- %s", recorder, command);
	return rows_with(scratch("perf.data"), (struct hind_options){ 0 });
}

/* The first whose name starts with @name, outside the system's libraries. */
static const struct hind_function *find(const struct rows *rows, const char *name)
{
	for_each_item(struct hind_function, row, rows->items)
		if (!strncmp(row->function, name, strlen(name)) && !strstr(row->dso, ".so"))
			return row;
	fail_test("there is no function %s", name);
}

static size_t count_with_key(const struct rows *rows, uint64_t key)
{
	size_t count = 0;

	for_each_item(struct hind_function, row, rows->items)
		count += row->key == key;
	return count;
}

static void expect_distinct_keys(const struct rows *rows)
{
	for_each_item(struct hind_function, row, rows->items)
		if (count_with_key(rows, row->key) != 1)
			fail_test("%s of %s shares its key", row->function, row->dso);
}

static void build(const char *compiler, const char *flags)
{
	need_emulation();
	need_program(compiler);
	run_ok("cp " PROGRAMS "unit.c a.c && cp a.c b.c && C='%s -fPIE %s' && "
	       "$C -x c -c -DENTRY=first -DPERIOD=7 a.c && $C -x c -c -DENTRY=second -DPERIOD=5 b.c && "
	       "$C -pie " PROGRAMS "main.cc a.o b.o -o program",
	       compiler, flags);
}

static const char *const namesakes[] = { "work(int)",	"work(double)",	     "helper[a.c]",
					 "helper[b.c]", "Base::get() const", "first",
					 "main" };

static void one_build_has_the_same_keys_however_it_was_recorded(void **state)
{
	need_translation();
	build("g++", "-O2");
	AUTO_ROWS emulated = rows_of(RECORD " -q", "./program");
	AUTO_ROWS among_others = rows_of(TRANSLATE, "sh -c 'cp program renamed; ./renamed 1 2'");
	/* It records no build ids. */
	AUTO_ROWS generated = rows_of(need_ptgen(), "./program");

	expect_distinct_keys(&emulated);
	for (size_t i = 0; i < COUNT_OF(namesakes); i++) {
		uint64_t key = find(&emulated, namesakes[i])->key;
		assert_int_equal(count_with_key(&among_others, key), 1);
		assert_int_equal(find(&generated, namesakes[i])->key, key);
	}
}

static void a_key_does_not_depend_on_which_namesakes_ran(void **state)
{
	need_emulation();
	write_text("two.cc", "volatile int sink;\n"
			     "void work(int) { sink = 1; }\nvoid work(long) { sink = 2; }\n"
			     "int main(int n, char **) { work(1); if (n > 1) work(1L); }\n");
	run_ok("g++ -o two two.cc");
	AUTO_ROWS one = rows_of(RECORD " -q", "./two"), both = rows_of(RECORD " -q", "./two 1");

	assert_string_equal(find(&one, "work")->function, "work");
	assert_int_equal(find(&one, "work")->key, find(&both, "work(int)")->key);
	assert_int_equal(find(&one, "work")->source_key, find(&both, "work(int)")->source_key);
}

static void code_without_symbols_keeps_its_keys_under_another_name(void **state)
{
	build("g++", "-O2 -s");
	run_ok("cp program other");
	AUTO_ROWS first = rows_of(RECORD " -q", "./program"),
		  second = rows_of(RECORD " -q", "./other");
	const struct hind_function *row = find(&first, "program+0x");

	expect_distinct_keys(&first);
	assert_int_equal(find(&second, format("other%s", strchr(row->function, '+')))->key,
			 row->key);
}

static struct rows rows_of_a_boot(uint64_t text)
{
	struct perf_event event = story_event();
	struct story story;

	write_text("kallsyms", format("%lx T _text\n%lx t probe\n%lx t probe\n%lx T _etext\n", text,
				      text + 0x100, text + 0x200, text + 0x300));
	story_begin(&story, &event);
	story_at(&story, 1, 0, -1, 0);
	perf_write_mmap(story.writer, &story.origin, MISC_KERNEL,
			&(struct perf_mmap){ .pid = -1,
					     .start = text,
					     .length = 0x300,
					     .offset = text,
					     .executable = true,
					     .path = "[kernel.kallsyms]_text" });
	story_at(&story, 2, 0, 1, 1);
	for (uint64_t i = 1; i <= 2; i++)
		story_sample(&story, (struct perf_sample){ .ip = text + 0x100 * i, .period = 1 });
	return rows_with(story_end(&story),
			 (struct hind_options){ .kallsyms = scratch("kallsyms") });
}

static void a_kernel_keeps_its_keys_wherever_it_is_loaded(void **state)
{
	AUTO_ROWS first = rows_of_a_boot(0xffffffff81000000),
		  second = rows_of_a_boot(0xffffffff9a600000);

	assert_int_equal(first.items.size, 2 * sizeof(struct hind_function));
	assert_contains(find(&first, "probe")->dso, "kernel");
	for_each_item(struct hind_function, row, first.items)
		assert_int_equal(count_with_key(&second, row->key), 1);
}

static void expect_same_source(const struct rows *before, const struct rows *after,
			       const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct hind_function *old = find(before, names[i]),
					   *new = find(after, names[i]);
		if (old->source_key != new->source_key)
			fail_test("%s has another source_key", names[i]);
		assert_int_not_equal(old->key, new->key);
		for (size_t other = 0; other < i; other++)
			assert_int_not_equal(find(after, names[other])->source_key,
					     new->source_key);
	}
}

static void source_keys_of_c_and_cpp_survive_a_rebuild(void **state)
{
	build("g++", "-O0");
	AUTO_ROWS before = rows_of(RECORD " -q", "./program");
	static const char *const builds[][2] = { { "g++", "-O2 -g -fvisibility=hidden" },
						 { "clang++", "-O1" } };

	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		build(builds[i][0], builds[i][1]);
		AUTO_ROWS after = rows_of(RECORD " -q", "./program");
		expect_same_source(&before, &after, namesakes, COUNT_OF(namesakes));
	}
}

static void a_compilers_copy_has_the_source_key_of_its_function(void **state)
{
	static const char *const names[] = { "scale" };
	need_emulation();
	write_text("copy.c", "volatile int sink;\n"
			     "__attribute__((noinline)) static void scale(int by) { sink *= by; }\n"
			     "int main(void) { scale(3); return 0; }\n");
	run_ok("gcc -O0 -o copy copy.c");
	AUTO_ROWS before = rows_of(RECORD " -q", "./copy");
	run_ok("gcc -O3 -o copy copy.c && nm copy | grep -F scale.constprop");
	AUTO_ROWS after = rows_of(RECORD " -q", "./copy");
	expect_same_source(&before, &after, names, COUNT_OF(names));
}

static void source_keys_of_rust_survive_a_rebuild(void **state)
{
	static const char *const names[] = { "generics::work", "generics::main" };
	need_emulation();
	need_heavy_program("/usr/bin/rustc");

	run_ok("/usr/bin/rustc " PROGRAMS "generics.rs");
	AUTO_ROWS before = rows_of(RECORD " -q", "./generics");
	expect_distinct_keys(&before);
	static const char *const flags[] = { "-O -C metadata=other",
					     "-C symbol-mangling-version=v0" };
	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		run_ok("/usr/bin/rustc %s " PROGRAMS "generics.rs", flags[i]);
		AUTO_ROWS after = rows_of(RECORD " -q", "./generics");
		/* The second scheme names each instance of a generic function. */
		expect_same_source(&before, &after, names + i, COUNT_OF(names) - i);
	}
}

static struct rows rows_of_go(const char *more, const char *flags)
{
	write_text("app.go", format("package main\ntype T struct{ n int }\n%s\n"
				    "//go:noinline\nfunc (t *T) step() { t.n++ }\n"
				    "//go:noinline\nfunc call(f func()) { f() }\n"
				    "//go:noinline\nfunc part() {\n"
				    "call(func() { new(T).step() }); call(func() {}) }\n"
				    "func main() { part() }\n",
				    more));
	run_ok("CGO_ENABLED=0 go build %s app.go", flags);
	return rows_of(TRANSLATE, "./app");
}

static void source_keys_of_go_survive_a_rebuild(void **state)
{
	static const char *const names[] = { "main.(*T).step", "main.part", "main.part.func1",
					     "main.part.func2", "main.main" };
	need_translation();
	need_heavy_program("go");
	AUTO_ROWS before = rows_of_go("", ""),
		  after = rows_of_go("var x int\nfunc init() { x = new(T).n }", "-gcflags=main=-N");

	expect_distinct_keys(&before);
	expect_same_source(&before, &after, names, COUNT_OF(names));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_build_has_the_same_keys_however_it_was_recorded),
		cmocka_unit_test(a_key_does_not_depend_on_which_namesakes_ran),
		cmocka_unit_test(code_without_symbols_keeps_its_keys_under_another_name),
		cmocka_unit_test(a_kernel_keeps_its_keys_wherever_it_is_loaded),
		cmocka_unit_test(source_keys_of_c_and_cpp_survive_a_rebuild),
		cmocka_unit_test(a_compilers_copy_has_the_source_key_of_its_function),
		cmocka_unit_test(source_keys_of_rust_survive_a_rebuild),
		cmocka_unit_test(source_keys_of_go_survive_a_rebuild),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
