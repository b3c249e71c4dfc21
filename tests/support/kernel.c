#include "support/kernel.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "support/images.h"
#include "support/packets.h"

#define RAN_AT "0xffffffff9a000000"
#define MODULE_AT "0xffffffffc0100000"

enum { PT_PMU_TYPE = 8, BIT_TSC = 1 << 10, CPU_WIDE_SWITCHES = 3, LARGEST_CHUNK = 64 << 10 };

/* A name with a dot in it is a place inside a function, and is no symbol of the kernel. */
static const char macros[] = ".macro function name\n.globl \\name\n.type \\name, @function\n"
			     "\\name:\n.endm\n";

static const char kernel_source[] =
	"function _text; nop\n"
	"function _stext; nop\n"
	"function entry_SYSCALL_64; swapgs; call do_syscall_64\n"
	"  at.sysret: swapgs; sysretq\n"
	"function do_syscall_64; test %eax, %eax\n"
	"  at.key: .byte 0x0f, 0x1f, 0x44, 0, 0; call *%rbx\n"
	"  at.served: ret\n"
	"function tracepoint; jmp at.served\n"
	"function schedule; call __perf_event_task_sched_out\n"
	"  at.announced: call __switch_to_asm\n"
	"  at.switched: call finish_task_switch\n"
	"  at.finished: ret\n"
	"function __perf_event_task_sched_out; dec %ecx; jnz __perf_event_task_sched_out; ret\n"
	"function __switch_to_asm; push %rbp; mov %rsi, %rsp; pop %rbp\n"
	"  at.jump: jmp __switch_to\n"
	"function finish_task_switch; dec %ecx; jnz finish_task_switch; ret\n"
	"function __switch_to; nop\n"
	"  at.inside: jz 1f; nop; 1: ret\n"
	"function asm_timer_interrupt; call printk\n"
	"  at.iret: iretq\n"
	"function printk; nop; ret\n"
	"function vmx_run; vmresume\n"
	"function vmx_exit; nop; ret\n";

static const char module_source[] = "function demo_ioctl; call printk\n"
				    "  at.printed: jmp demo_cold\n"
				    ".section .init.text, \"ax\"; function demo_init; ret\n"
				    ".section .text.unlikely, \"ax\"; .balign 32\n"
				    "function demo_cold; nop; ret\n";

static const char first_source[] = "function first; syscall\n"
				   "  at.first: jnz first\n"
				   "  at.call: call *%rax\n"
				   "  at.called: jmp first\n";

static const char second_source[] = "function second; jmp 1f; 1: nop; syscall\n"
				    "  at.second: jz second; hlt\n";

static void assemble(const char *name, const char *source)
{
	write_text(format("%s.s", name), format("%s%s", macros, source));
	run_ok("as -o %s.all.o %s.s && objcopy -w -N 'at.*' %s.all.o %s.o", name, name, name, name);
}

static void build_files(struct kernel_options options)
{
	assemble("kernel", format("%s%sfunction _etext; nop\n", kernel_source,
				  options.more_kernel_code ? options.more_kernel_code : ""));
	assemble("demo", module_source);
	assemble("first", format("%s%s", first_source,
				 options.more_user_code ? options.more_user_code : ""));
	assemble("second", second_source);
	write_text("memory.ld", "SECTIONS { .text " RAN_AT " : { kernel*(.text) }\n"
				".module " MODULE_AT " : { *(.text) *(.text.unlikely) }\n"
				"/DISCARD/ : { *(.init.text) } }\n");
	run_ok("ld -e _text -Ttext=0xffffffff81000000 --build-id=0x" KERNEL_BUILD_ID
	       " -o vmlinux kernel.o && ld -r --build-id=0x0102030405060708 -o demo.ko demo.o");
	run_ok("for name in first second; do ld -e $name -o $name $name.o && "
	       "ld -e $name -o $name.all $name.all.o || exit; done");
	run_ok("mkdir kcore_dir && ld -T memory.ld -o kcore_dir/kcore kernel.all.o demo.all.o && "
	       "nm kcore_dir/kcore first.all second.all >labels && "
	       "nm -n kcore_dir/kcore | sed '/ at\\./d; / demo_/s/$/\\t[demo]/' >kcore_dir/kallsyms &&"
	       "echo 'demo 4096 0 - Live " MODULE_AT "' >kcore_dir/modules");
}

uint64_t label(const char *name)
{
	const char *labels = read_file(scratch("labels"), NULL);
	const char *found = strstr(labels, format(" %s\n", name));
	if (!found)
		fail_test("there is no label %s", name);
	return strtoull(found - strlen("0123456789abcdef T"), NULL, 16);
}

static void describe_trace(struct story *story, const char *filter)
{
	enum { FILTER_LENGTH = 16, MOST_WORDS = 128 };
	/* The clock's shift, factor, zero and validity follow the type. Each CPU has a buffer. */
	uint64_t info[MOST_WORDS] = { PT_PMU_TYPE,	 0,	1,   0, true, BIT_TSC, 0,
				      CPU_WIDE_SWITCHES, false, true };
	size_t length = filter ? strlen(filter) : 0, count = FILTER_LENGTH + 2 + length / 8;

	assert_true(count <= MOST_WORDS);
	info[FILTER_LENGTH] = length;
	if (filter)
		memcpy(&info[FILTER_LENGTH + 1], filter, length);
	perf_write_time_conv(story->writer,
			     &(struct perf_time_conv){ .cap_user_time_zero = true, .mult = 1 });
	perf_write_auxtrace_info(story->writer, AUXTRACE_INTEL_PT, info, count);
}

static void map_kernel(struct story *story)
{
	struct perf_file_build_id file = {
		.path = "[kernel.kallsyms]", .id = { .size = 20 }, .pid = -1, .cpumode = MISC_KERNEL
	};
	for (uint8_t i = 0; i < file.id.size; i++)
		file.id.bytes[i] = i + 1;
	perf_write_build_id(story->writer, &file);
	file.path = scratch("demo.ko");
	file.id.size = 8;
	perf_write_build_id(story->writer, &file);

	story_at(story, 0, 0, -1, 0);
	struct perf_mmap text = { .pid = -1,
				  .start = label("_text"),
				  .length = label("_etext") - label("_text"),
				  .offset = label("_text"),
				  .executable = true,
				  .prot = 5,
				  .path = "[kernel.kallsyms]_text" };
	perf_write_mmap(story->writer, &story->origin, MISC_KERNEL, &text);
	story_mmap(story, label("demo_ioctl"), 4096, file.path);
}

static void start_program(struct story *story, int32_t pid, const char *name)
{
	story_at(story, 1000, 0, pid, pid);
	story_exec(story, name);
	story_mmap(story, 0x400000, 0x2000, scratch(name));
}

void kernel_begin(struct story *story, struct kernel_options options)
{
#ifndef __x86_64__
	skip_test("the kernel is assembled for x86-64");
#endif
	if (access(scratch("labels"), F_OK) != 0)
		build_files(options);

	struct perf_event event = story_event();
	event.name = "intel_pt//";
	event.attr.type = PT_PMU_TYPE;
	event.attr.sample_type |= SAMPLE_IDENTIFIER;
	event.attr.config = BIT_TSC;
	event.attr.context_switch = true;
	event.attr.exclude_kernel = options.user_only;
	story_begin(story, &event);

	struct utsname host;
	assert_int_equal(uname(&host), 0);
	perf_write_string_feature(story->writer, FEATURE_HOSTNAME, host.nodename);
	perf_write_string_feature(story->writer, FEATURE_OSRELEASE,
				  options.from_this_host ? host.release : KERNEL_RELEASE);
	if (options.cpuid)
		perf_write_string_feature(story->writer, FEATURE_CPUID, options.cpuid);
	describe_trace(story, options.filter);
	if (!options.user_only)
		map_kernel(story);
	start_program(story, SECOND_PID, "second");
	start_program(story, FIRST_PID, "first");
	perf_write_itrace_start(story->writer, &story->origin);
}

void kernel_trace(struct story *story, const char *words)
{
	AUTO_TEXT struct text packets = { 0 };

	for (int length; *(words += strspn(words, " ")); words += length) {
		length = (int)strcspn(words, " ");
		const char *word = format("%.*s", length, words), *name = strchr(word, '@');
		if (name)
			word = format("%.*s%" PRIx64, (int)(name - word), word, label(name + 1));
		if (strcmp(word, "cut") == 0)
			text_repeat(&packets, '\0', LARGEST_CHUNK);
		else
			append_packets(&packets, word);
	}
	struct perf_auxtrace trace = { .size = packets.size, .reference = 1000, .tid = -1 };
	perf_write_auxtrace(story->writer, &trace, packets.bytes);
}

void kernel_switch_out(struct story *story, uint64_t time, int32_t from, int32_t to)
{
	story_at(story, time, 0, from, from);
	perf_write_switch(story->writer, &story->origin, RECORD_SWITCH_CPU_WIDE,
			  &(struct perf_switch){ .out = true, .other_pid = to, .other_tid = to });
}

void kernel_switch_in(struct story *story, uint64_t time, int32_t from, int32_t to)
{
	story_at(story, time, 0, to, to);
	perf_write_switch(story->writer, &story->origin, RECORD_SWITCH_CPU_WIDE,
			  &(struct perf_switch){ .other_pid = from, .other_tid = from });
}

void kernel_poke(struct story *story, uint64_t time, uint64_t address, const char *hex)
{
	AUTO_TEXT struct text code = { 0 }, body = { 0 };
	append_hex(&code, hex);
	uint16_t lengths[] = { 0, code.size };
	text_bytes(&body, &address, sizeof(address));
	text_bytes(&body, lengths, sizeof(lengths));
	text_bytes(&body, code.bytes, code.size);
	story_at(story, time, 0, FIRST_PID, FIRST_PID);
	perf_write_sideband(story->writer, &story->origin, RECORD_TEXT_POKE, MISC_KERNEL,
			    body.bytes, body.size);
}

void kernel_announce(struct story *story, uint64_t time, uint64_t address, const char *name)
{
	enum { OUT_OF_LINE = 2 };
	struct {
		uint64_t address;
		uint32_t length;
		uint16_t type, goes_away;
		char name[24];
	} body = { .address = address, .length = 16, .type = OUT_OF_LINE, .goes_away = !*name };
	strncpy(body.name, name, sizeof(body.name) - 1);
	story_at(story, time, 0, FIRST_PID, FIRST_PID);
	perf_write_sideband(story->writer, &story->origin, RECORD_KSYMBOL, MISC_KERNEL, &body,
			    sizeof(body));
}

void kernel_end(struct story *story)
{
	run_ok("mkdir -p with-kcore && cp -r kcore_dir with-kcore && cp '%s' with-kcore/data",
	       story_end(story));
}

const char *script_words(const char *arguments)
{
	return run_ok("hindtrace script %s >words && "
		      "awk '{ $1 = $1; printf \"%%s%%s\", (NR > 1 ? \", \" : \"\"), $0 }' words",
		      arguments);
}
