/* What programs that were built against a released library rely on. Only ever add to
 * these lists. */
#include "support/test.h"

#define SHARED "'" BUILD_DIR "/libhindtrace.so'"
#define STATIC "'" BUILD_DIR "/libhindtrace.a'"

static const char functions[] =
	"hind_batch_free hind_close hind_cursor_close hind_cursor_open hind_cursor_read "
	"hind_cursor_seek hind_damage hind_export hind_get_totals hind_list_recordings "
	"hind_open hind_read_table hind_resolve hind_sample_copy hind_sample_field "
	"hind_sample_free hind_spe_fields hind_thread_name hind_version\n";

static void need_plain_symbols(void)
{
	need_program("nm");
	/* Sanitizers add symbols and data of their own. */
	need_plain_build();
}

static void both_libraries_export_what_the_header_declares(void **state)
{
	need_plain_symbols();
	assert_string_equal(
		run_ok("grep -v '^[ \t/]' '%s/include/hindtrace.h' | grep -o 'hind_[a-z_]*(' | tr -d '(' | sort | xargs",
		       SOURCE_DIR),
		functions);
	assert_string_equal(
		run_ok("nm -g --defined-only " STATIC " | awk 'NF == 3 { print $3 }' | xargs"),
		functions);
	assert_string_equal(
		run_ok("nm -D --defined-only " SHARED " | awk '$2 != \"A\" { print $3 }' | "
		       "sed 's/@@HINDTRACE_[0-9]*$//; t; s/$/(unversioned)/' | sort | xargs"),
		functions);
	assert_string_equal(run_ok("nm -D --defined-only " SHARED
				   " | awk '$2 != \"A\" && !/@@HINDTRACE_0$/ { print $3 }'"),
			    "hind_batch_free@@HINDTRACE_1\n"
			    "hind_get_totals@@HINDTRACE_1\n"
			    "hind_list_recordings@@HINDTRACE_1\n"
			    "hind_read_table@@HINDTRACE_1\n"
			    "hind_spe_fields@@HINDTRACE_1\n");
}

static void the_library_has_no_writable_global(void **state)
{
	need_plain_symbols();
	assert_contains(run_ok("nm -f sysv " STATIC), "OBJECT");
	/* .data.rel.ro is constant once the loader has filled in its addresses. */
	assert_string_equal(run_ok("nm -f sysv " STATIC
				   " | tr -d ' ' | awk -F'|' '$4 ~ /OBJECT|TLS/ && "
				   "$7 !~ /^.(rodata|data.rel.ro)/ { print $1 }'"),
			    "");
}

static void the_library_never_prints_or_exits(void **state)
{
	need_plain_symbols();
	assert_contains(run_ok("nm -D -u " SHARED " | tee needed"), " calloc");
	assert_string_equal(
		run_expecting(
			1,
			"grep -E ' _*(v?[fd]?printf|f?puts|f?putc|putchar|fwrite|perror|v?(err|warn)x?|error|"
			"std(out|err)|(quick_)?[eE]xit|abort|assert_fail)(_chk|_unlocked)?(@|$)' needed")
			.out,
		"");
}

/* Gives the member's name if it has moved. */
#define AT(member, offset) offsetof(type, member) == (offset) ? "" : #member
#define LAYOUT(name, size, ...)                              \
	do {                                                 \
		typedef struct hind_##name type;             \
		const char *moved[] = { __VA_ARGS__ };       \
		assert_int_equal(sizeof(type), size);        \
		for (size_t i = 0; i < COUNT_OF(moved); i++) \
			assert_string_equal(moved[i], "");   \
	} while (0)

static void structures_keep_their_layout(void **state)
{
	LAYOUT(error, 1040, AT(status, 0), AT(system_errno, 4), AT(offset, 8), AT(message, 16));
	LAYOUT(column, 48, AT(name, 0), AT(values, 8), AT(present, 16), AT(texts, 24),
	       AT(text_offsets, 32), AT(text_count, 40), AT(type, 44));
	LAYOUT(batch, 40, AT(row_count, 0), AT(column_count, 8), AT(columns, 16), AT(host, 24),
	       AT(recording, 32));
	LAYOUT(options, 80, AT(size, 0), AT(flags, 8), AT(jobs, 12), AT(symfs, 16),
	       AT(buildid_dir, 24), AT(kallsyms, 32), AT(vmlinux, 40), AT(images, 48),
	       AT(progress, 56), AT(warn, 64), AT(context, 72));
	LAYOUT(location, 56, AT(dso, 0), AT(dso_offset, 8), AT(symbol, 16), AT(symbol_offset, 24),
	       AT(function, 32), AT(source_file, 40), AT(line, 48), AT(inlined, 52));
	LAYOUT(branch, 40, AT(time, 0), AT(pid, 8), AT(tid, 12), AT(cpu, 16), AT(flags, 20),
	       AT(from_ip, 24), AT(to_ip, 32));
	LAYOUT(instruction, 32, AT(time, 0), AT(ip, 8), AT(pid, 16), AT(tid, 20), AT(cpu, 24),
	       AT(length, 28));
	LAYOUT(call, 88, AT(time, 0), AT(duration, 8), AT(instructions, 16), AT(branches, 24),
	       AT(cycles, 32), AT(id, 40), AT(parent_id, 48), AT(function, 56), AT(dso, 64),
	       AT(pid, 72), AT(tid, 76), AT(cpu, 80), AT(flags, 84));
	LAYOUT(gap, 32, AT(time, 0), AT(ip, 8), AT(pid, 16), AT(tid, 20), AT(cpu, 24),
	       AT(cause, 28));
	LAYOUT(pause, 40, AT(time, 0), AT(end_time, 8), AT(recorder_time, 16), AT(off_cpu_time, 24),
	       AT(pid, 32), AT(tid, 36));
	LAYOUT(wait, 72, AT(time, 0), AT(end_time, 8), AT(wake_time, 16), AT(address, 24),
	       AT(system_call, 32), AT(pid, 40), AT(tid, 44), AT(cpu, 48), AT(reason, 52),
	       AT(waker_pid, 56), AT(waker_tid, 60), AT(evidence, 64), AT(flags, 68));
	LAYOUT(spe, 80, AT(operation, 0), AT(subclass, 4), AT(events, 8), AT(total_latency, 16),
	       AT(issue_latency, 20), AT(translation_latency, 24), AT(exception_level, 28),
	       AT(virtual_address, 32), AT(physical_address, 40), AT(branch_target, 48),
	       AT(source, 56), AT(packets, 64), AT(packets_size, 72));
	LAYOUT(branch_entry, 24, AT(from_ip, 0), AT(to_ip, 8), AT(flags, 16));
	LAYOUT(field, 32, AT(name, 0), AT(number, 8), AT(data, 16), AT(size, 24), AT(type, 28));
	LAYOUT(register, 24, AT(value, 0), AT(number, 8), AT(name, 12));
	LAYOUT(sample, 264, AT(time, 0), AT(ip, 8), AT(pid, 16), AT(tid, 20), AT(cpu, 24),
	       AT(flags, 28), AT(event, 32), AT(comm, 40), AT(period, 48), AT(addr, 56),
	       AT(phys_addr, 64), AT(weight, 72), AT(data_src, 80), AT(callchain, 88),
	       AT(callchain_count, 96), AT(branches, 104), AT(branch_count, 112), AT(raw, 120),
	       AT(raw_size, 128), AT(fields, 136), AT(field_count, 144), AT(spe, 152),
	       AT(user_registers, 232), AT(user_register_count, 240), AT(interrupt_registers, 248),
	       AT(interrupt_register_count, 256));
	LAYOUT(cursor_options, 88, AT(size, 0), AT(itrace, 8), AT(function, 16), AT(tids, 24),
	       AT(tid_count, 32), AT(cpus, 40), AT(cpu_count, 48), AT(start_time, 56),
	       AT(end_time, 64), AT(max_paths, 72), AT(resolution, 80));
	LAYOUT(box, 96, AT(time, 0), AT(duration, 8), AT(recorder_time, 16), AT(count, 24),
	       AT(id, 32), AT(first_instruction, 40), AT(instructions, 48), AT(function, 56),
	       AT(dso, 64), AT(pid, 72), AT(tid, 76), AT(cpu, 80), AT(type, 84), AT(depth, 88),
	       AT(flags, 92));
	LAYOUT(thread, 40, AT(name, 0), AT(pid, 8), AT(tid, 12), AT(instructions, 16),
	       AT(branches, 24), AT(samples, 32));
	LAYOUT(cost, 32, AT(instructions, 0), AT(time, 8), AT(samples, 16), AT(period, 24));
	LAYOUT(function, 144, AT(function, 0), AT(dso, 8), AT(key, 16), AT(source_key, 24),
	       AT(calls, 32), AT(self, 40), AT(total, 72), AT(recorder_time, 104),
	       AT(off_cpu_time, 112), AT(p50_time, 120), AT(p99_time, 128), AT(max_time, 136));
	LAYOUT(path, 128, AT(function, 0), AT(dso, 8), AT(id, 16), AT(parent_id, 24), AT(depth, 32),
	       AT(flags, 36), AT(calls, 40), AT(self, 48), AT(total, 80), AT(recorder_time, 112),
	       AT(off_cpu_time, 120));
	LAYOUT(totals, 80, AT(first_time, 0), AT(last_time, 8), AT(gaps, 16), AT(calls, 24),
	       AT(cost, 32), AT(recorder_time, 64), AT(off_cpu_time, 72));
}

static const char *spell(const int *values, size_t count)
{
	return count > 1 ? format("%d %s", *values, spell(values + 1, count - 1))
			 : format("%d", *values);
}

#define VALUES(expected, ...)                                                                  \
	assert_string_equal(spell((int[]){ __VA_ARGS__ }, COUNT_OF(((int[]){ __VA_ARGS__ }))), \
			    expected)

static void constants_keep_their_values(void **state)
{
	VALUES("0 -1 -2 -3 -4 -5 -6 -7", HIND_OK, HIND_ERR_MEMORY, HIND_ERR_SYSTEM, HIND_ERR_FORMAT,
	       HIND_ERR_UNSUPPORTED, HIND_ERR_LIMIT, HIND_ERR_ARGUMENT, HIND_ERR_CANCELLED);
	VALUES("1 2", HIND_OPEN_MANGLED, HIND_OPEN_RAW);
	VALUES("1 2 4 8 16 32 64 128 256 512 1024 2048 4096 8192 16384", HIND_BRANCH_TAKEN,
	       HIND_BRANCH_CALL, HIND_BRANCH_RETURN, HIND_BRANCH_CONDITIONAL, HIND_BRANCH_SYSCALL,
	       HIND_BRANCH_ASYNC, HIND_BRANCH_INTERRUPT, HIND_BRANCH_TX_ABORT,
	       HIND_BRANCH_TRACE_BEGIN, HIND_BRANCH_TRACE_END, HIND_BRANCH_IN_TX,
	       HIND_BRANCH_VM_ENTRY, HIND_BRANCH_VM_EXIT, HIND_BRANCH_INTERRUPTS_OFF,
	       HIND_BRANCH_INTERRUPTS_TOGGLED);
	VALUES("1 2 4 8", HIND_CALL_NO_CALL, HIND_CALL_NO_RETURN, HIND_CALL_BY_JUMP,
	       HIND_CALL_INFERRED);
	VALUES("3 5 6 7 8 10", HIND_GAP_BAD_PACKET, HIND_GAP_NO_CODE, HIND_GAP_MISMATCH,
	       HIND_GAP_OVERFLOW, HIND_GAP_LOST_DATA, HIND_GAP_ENDLESS_LOOP);
	VALUES("0 1 2 3 4", HIND_SPE_NONE, HIND_SPE_OTHER, HIND_SPE_LOAD, HIND_SPE_STORE,
	       HIND_SPE_BRANCH);
	VALUES("1 2 4 8 16 32 64 128 256 512 1024", HIND_SPE_EXCEPTION, HIND_SPE_RETIRED,
	       HIND_SPE_L1D_ACCESS, HIND_SPE_L1D_REFILL, HIND_SPE_TLB_ACCESS, HIND_SPE_TLB_WALK,
	       HIND_SPE_NOT_TAKEN, HIND_SPE_MISPREDICTED, HIND_SPE_LLC_ACCESS, HIND_SPE_LLC_MISS,
	       HIND_SPE_REMOTE_ACCESS);
	VALUES("0 1 2 3", HIND_FIELD_UNSIGNED, HIND_FIELD_SIGNED, HIND_FIELD_STRING,
	       HIND_FIELD_BYTES);
	VALUES("1 2 3 4 5 6 7 8 9 10", HIND_BRANCHES, HIND_INSTRUCTIONS, HIND_CALLS, HIND_SAMPLES,
	       HIND_GAPS, HIND_PAUSES, HIND_THREADS, HIND_FUNCTIONS, HIND_PATHS, HIND_WAITS);
	VALUES("1 2 3 4 5 6 7 8 9 10 11 12 13", HIND_WAIT_PREEMPTED, HIND_WAIT_OTHER,
	       HIND_WAIT_FUTEX, HIND_WAIT_JOIN, HIND_WAIT_CHILD, HIND_WAIT_PIPE, HIND_WAIT_SOCKET,
	       HIND_WAIT_POLL, HIND_WAIT_SLEEP, HIND_WAIT_SIGNAL, HIND_WAIT_FILE_LOCK, HIND_WAIT_IO,
	       HIND_WAIT_PAGE_FAULT);
	VALUES("1 2 4 8", HIND_WAIT_TIMED_OUT, HIND_WAIT_ENDED_BY_INTERRUPT, HIND_WAIT_UNFINISHED,
	       HIND_WAIT_ESTIMATED);
	VALUES("0 1 2 3", HIND_WAKER_NONE, HIND_WAKER_RECORDED, HIND_WAKER_INFERRED,
	       HIND_WAKER_GUESSED);
	VALUES("1", HIND_PATH_FOLDED);
	VALUES("4 16", HIND_OPEN_TIMELINE, HIND_TIMELINE);
	VALUES("1 2 3 4", HIND_BOX_CALL, HIND_BOX_SHORT_CALLS, HIND_BOX_GAP, HIND_BOX_PAUSE);
	VALUES("0 1 2", HIND_COLUMN_SIGNED, HIND_COLUMN_UNSIGNED, HIND_COLUMN_TEXT);
	VALUES("0 1 2", HIND_LISTED_RECORDING, HIND_LISTED_DOUBTFUL, HIND_LISTED_WARNING);
	assert_int_equal(HIND_CHAIN_TRUNCATED, 0xc07c07ed00000000);
}

static void the_header_is_strict_c_and_cpp(void **state)
{
	static const char source[] = "#include <hindtrace.h>\n#include <stdio.h>\n"
				     "int main(void) { return puts(hind_version()) < 0; }\n";
	need_plain_symbols();
	need_program("g++");
	write_text("user.c", source);

	static const char *const compilers[] = { "gcc -std=c99", "g++ -x c++ -std=c++11",
						 "g++ -x c++ -std=c++20" };
	for (size_t i = 0; i < COUNT_OF(compilers); i++)
		assert_string_equal(
			run_ok("%s -Wall -Wextra -Wshadow -Wpedantic -Werror -I'%s/include' user.c -L'%s' -lhindtrace && "
			       "LD_LIBRARY_PATH='%s' ./a.out",
			       compilers[i], SOURCE_DIR, BUILD_DIR, BUILD_DIR),
			HIND_VERSION "\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_libraries_export_what_the_header_declares),
		cmocka_unit_test(the_library_has_no_writable_global),
		cmocka_unit_test(the_library_never_prints_or_exits),
		cmocka_unit_test(structures_keep_their_layout),
		cmocka_unit_test(constants_keep_their_values),
		cmocka_unit_test(the_header_is_strict_c_and_cpp),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
