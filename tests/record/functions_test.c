/* What the name of a trigger means in a file, and which routine an IFUNC has chosen. */
#include "record/functions/functions.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>

#include "record/existing.h"
#include "support/test.h"

/* A library in which each line of @symbols is a function of 16 bytes, with all the names on it. */
static void given_library(const char *symbols, const char *flags)
{
	need_program("cc");
	write_text("symbols", symbols);
	run_ok("awk '{ print \".balign 16\"; for (i = 1; i <= NF; i++) printf \".globl %%s\\n"
	       ".type %%s,@function\\n.size %%s,16\\n%%s:\\n\", $i, $i, $i, $i; print \".skip 16\" }' "
	       "symbols >lib.s  && touch extra.s && cat extra.s >>lib.s; rm extra.s; "
	       "cc -shared -nostdlib -Wl,--section-start=.text=0x10000 -o lib.so lib.s %s",
	       flags);
}

static trigger_list found_in(const char *path, const char *name)
{
	struct hind_error err;
	trigger_list found = { 0 };
	assert_ok(find_trigger_functions(path, name, &err, &found), &err);
	return found;
}

/* The lines of the library that @name means, counted from 0. */
static const char *lines_in(const char *path, const char *name)
{
	AUTO_TRIGGER_LIST trigger_list found = found_in(path, name);
	const char *lines = "";
	vec_for_each(function, &found) {
		assert_int_equal(function->end - function->start, 16);
		lines = format("%s%" PRIu64, lines, function->start % 4096 / 16);
	}
	return lines;
}

#define EXPECT(name, lines) assert_string_equal(lines_in(scratch("lib.so"), name), lines)

static void aliases_and_copies_count(void **state)
{
	given_library("parse __parse\nparse.isra.0\nparse.constprop.1.isra.0\nparse.cold\n"
		      "parse.part.0.cold\nparser\nparse.serve\nparse.llvm.123\n",
		      "");
	EXPECT("parse", "0127");
	EXPECT("__parse", "0");
	EXPECT("parse.isra.0", "1");
	EXPECT("parse.cold", "3");
	EXPECT("parse.serve", "6");
	EXPECT("pars", "");
	EXPECT("@", "");
}

static void demangled_names_count(void **state)
{
	given_library("_ZN2db3getEi _ZN2db5fetchEi\n_ZN2db3getEPKcl\n_ZN2db3getEi.isra.0\n"
		      "_ZN2db3getEi.cold\n_ZNK2db4nameB5cxx11Ev\n_Z3maxIiET_S0_S0_\n"
		      "_ZN3app5serve17h0123456789abcdefE\n_ZZN2db3getEiENKUlvE_clEv\n",
		      "");
	EXPECT("db::get", "012");
	EXPECT("_ZN2db3getEi", "02");
	EXPECT("db::get(int)", "02");
	EXPECT("db::fetch", "0");
	EXPECT("db::get(char const*, long)", "1");
	EXPECT("db::get(char const *,long)", "1");
	EXPECT("db::get(long)", "");
	EXPECT("db::name", "4");
	EXPECT("db::name()", "4");
	EXPECT("db::name[abi:cxx11]() const", "4");
	EXPECT("max", "5");
	EXPECT("max(int, int)", "5");
	EXPECT("max<long>", "");
	EXPECT("max<int>", "5");
	EXPECT("max<int>(int, int)", "5");
	EXPECT("int max<int>(int, int)", "5");
	EXPECT("app::serve", "6");
	EXPECT("get", "");
}

static void a_version_chooses_one(void **state)
{
	write_text("extra.s", ".symver old,copy@V1\n.symver new,copy@@V2\n");
	write_text("versions", "V1 { global: copy; local: *; }; V2 { global: copy; } V1;");
	given_library("old\nnew\n", "-Wl,--version-script=versions");
	for (int stripped = 0; stripped < 2; stripped++, run_ok("strip lib.so")) {
		EXPECT("copy", "01");
		EXPECT("copy@V1", "0");
		EXPECT("copy@V2", "1");
		EXPECT("copy@@V2", "1");
		EXPECT("copy@V3", "");
	}
}

static void a_deleted_file_has_the_names_of_its_debug_file(void **state)
{
	write_text("versions", "{ global: shown; local: *; };");
	given_library("shown\nhidden also_hidden\n", "-Wl,--version-script=versions");
	run_ok("objcopy --only-keep-debug lib.so lib.debug && "
	       "objcopy --strip-all --add-gnu-debuglink=lib.debug lib.so");
	AUTO_CLOSE int fd = open(scratch("lib.so"), O_RDONLY);
	const char *link = format("/proc/%d/fd/%d", getpid(), fd);
	assert_string_equal(lines_in(link, "hidden"), "1");
	run_ok("rm lib.so");
	assert_string_equal(lines_in(link, "also_hidden"), "1");
	run_ok("rm lib.debug");
	assert_string_equal(lines_in(link, "hidden"), "");
	assert_string_equal(lines_in(link, "shown"), "0");
	EXPECT("shown", "");
	assert_string_equal(lines_in(scratch("symbols"), "shown"), "");
}

static size_t count_in(const char *path, const char *name)
{
	AUTO_TRIGGER_LIST trigger_list found = found_in(path, name);
	return found.count;
}

static void a_stub_counts_only_by_its_own_name(void **state)
{
	need_program("cc");
	write_text("stub.c", "#include <stdio.h>\nint main(void) { return puts(\"\") + !puts; }");
	run_ok("cc -w -fno-pic -no-pie -o stub stub.c");
	assert_int_equal(count_in(scratch("stub"), "puts"), 0);
	assert_in_range(count_in(scratch("stub"), "puts@plt"), 1, 2);
}

static void the_linkers_copies_of_libc_do_not_count(void **state)
{
	given_library("malloc __malloc\n", "");
	run_ok("mv lib.so libc.so.6");
	write_text("versions", "{ global: _rtld_global; local: *; };");
	given_library("_rtld_global\nmalloc __malloc\n_dl_fixup\n",
		      "-Wl,--version-script=versions");
	EXPECT("malloc", "");
	EXPECT("__malloc", "");
	EXPECT("_dl_fixup", "2");
	EXPECT("_rtld_global", "0");
	assert_string_equal(lines_in(scratch("libc.so.6"), "malloc"), "0");
}

/* What this process has chosen for the IFUNC @name of lib.so. */
static struct chosen_routine chosen_for(const char *name)
{
	struct hind_error err;
	struct chosen_routine chosen = { 0 };
	AUTO_MAP_LIST struct map_list maps = { 0 };
	AUTO_TRIGGER_LIST trigger_list found = found_in(scratch("lib.so"), name);
	assert_true(found.count == 1 && found.items[0].is_resolver);
	assert_ok(map_list_read(&maps, &(struct host){ .proc = "/proc" }, getpid(), &err), &err);
	vec_for_each(map, &maps.all)
		if (map->executable && strstr(map->path, "/lib.so"))
			assert_ok(read_chosen_routine(getpid(), map, mapped_file_path(map).text,
						      found.items, &err, &chosen),
				  &err);
	return chosen;
}

static void given_ifuncs(const char *flags)
{
	need_program("cc");
	write_text("lib.c", "int one(void) { return 1; }\nstatic int two(void) { return 2; }\n"
			    "int three(void) { return 3; }\nvolatile int which;\n"
			    "static int (*const table[])(void) = { one, two, three };\n"
			    "static void *by_test(void) { return which ? two : one; }\n"
			    "static void *by_table(void) { return table[which + 2]; }\n"
			    "static int private(void) __attribute__((ifunc(\"by_test\")));\n"
			    "int public(void) __attribute__((ifunc(\"by_table\")));\n"
			    "int use(void) { return private(); }\n");
	write_text("user.c", "int public(void);\nint call(void) { return public(); }\n");
	run_ok("rm -f lib.so user.so; cc -shared -fPIC %s -o lib.so lib.c && "
	       "cc -shared -fPIC -Wl,-z,lazy -o user.so user.c '%s'",
	       flags, scratch("lib.so"));
}

static void the_choice_is_read_from_a_slot(void **state)
{
	given_ifuncs("-O1");
	void *library = dlopen(scratch("lib.so"), RTLD_NOW);
	struct chosen_routine chosen = chosen_for("private");
	assert_int_equal(chosen.start, (uintptr_t)dlsym(library, "one"));
	assert_in_range(chosen.end - chosen.start, 2, 32);
	chosen = chosen_for("public");
	assert_true(!chosen.start && !chosen.awaits_first_call && !chosen.awaits_relocation);

	void *user = dlopen(scratch("user.so"), RTLD_LAZY);
	chosen = chosen_for("public");
	assert_true(!chosen.start && chosen.awaits_first_call);
	int (*call)(void);
	*(void **)&call = dlsym(user, "call");
	assert_int_equal(call(), 3);
	assert_int_equal(chosen_for("public").start, (uintptr_t)dlsym(library, "three"));
	dlclose(user);
	dlclose(library);
}

static void expect_candidates(const char *name, const char *const *routines, size_t count)
{
	struct hind_error err;
	AUTO_TRIGGER_LIST trigger_list found = found_in(scratch("lib.so"), name);
	AUTO_TRIGGER_LIST trigger_list candidates = { 0 };
	assert_ok(find_candidate_routines(scratch("lib.so"), found.items, &err, &candidates), &err);
	assert_int_equal(candidates.count, count);
	for (size_t i = 0; i < count; i++) {
		AUTO_TRIGGER_LIST trigger_list routine = found_in(scratch("lib.so"), routines[i]);
		size_t matches = 0;
		vec_for_each(candidate, &candidates)
			matches += candidate->start == routine.items[0].start;
		assert_int_equal(matches, 1);
	}
}

static void candidates_come_from_the_resolvers_code(void **state)
{
#ifndef __x86_64__
	skip_test("only x86-64 code is read");
#endif
	for (int level = 0; level < 3; level++) {
		given_ifuncs(format("-O%d", level));
		expect_candidates("private", (const char *[]){ "one", "two" }, 2);
		expect_candidates("public", (const char *[]){ "one", "two", "three" }, 3);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(aliases_and_copies_count),
		cmocka_unit_test(demangled_names_count),
		cmocka_unit_test(a_version_chooses_one),
		cmocka_unit_test(a_deleted_file_has_the_names_of_its_debug_file),
		cmocka_unit_test(a_stub_counts_only_by_its_own_name),
		cmocka_unit_test(the_linkers_copies_of_libc_do_not_count),
		cmocka_unit_test(the_choice_is_read_from_a_slot),
		cmocka_unit_test(candidates_come_from_the_resolvers_code),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
