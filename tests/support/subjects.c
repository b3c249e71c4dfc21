#include "support/subjects.h"

#include "support/emulation.h"
#include "support/packets.h"
#include "support/story.h"

#define KERNEL 0xffffffff81000000

const char *subject_requests(void)
{
	need_emulation();
	need_program("objcopy");
	run_ok("test -e requests.data || { cc -O0 -pthread -o requests '%s' && "
	       "objcopy --redefine-sym 'oddly_named=%s' requests && " RECORD
	       " -o requests.data -- ./requests; }",
	       SOURCE_DIR "/tests/programs/requests.c", ODD_NAME);
	return "-i requests.data";
}

const char *subject_with_gap(void)
{
	static const char code[] =
		".macro function name\n.balign 16\n.type \\name,@function\n\\name:\n.endm\n"
		"function outer\ncall middle\nnop\nnop\nhlt\n.size outer,16\n"
		"function middle\ncall inner\nret\n.size middle,16\n"
		"function inner\nnop\nret\n.size inner,16\n";
	AUTO_TEXT struct text packets = { 0 };

	need_emulation();
	write_text("nest.s", code);
	run_ok("cc -nostdlib -static -Wl,-Ttext=0x10000,-e,0 -o nest nest.s");
	append_packets(&packets, "psb mode.64 fup:10000 psbend tip:10015 tip:10005 ovf fup:10006 "
				 "fup:10007 pgd");
	write_file(scratch("nest.pt"), packets.bytes, packets.size);
	return "--raw nest.pt --image nest";
}

const char *subject_sampled(void)
{
	static const uint64_t chain[] = { CONTEXT_KERNEL, KERNEL + 0x210, KERNEL + 0x110 };
	static const uint64_t short_chain[] = { CONTEXT_KERNEL, KERNEL + 0x110 };
	static const char symbols[] = "ffffffff81000000 T _text\nffffffff81000100 T main\n"
				      "ffffffff81000200 T serve\nffffffff81000300 T _etext\n";
	struct perf_event event = story_event();
	struct story story;

	write_text("kallsyms", symbols);
	event.attr.sample_type |= SAMPLE_CALLCHAIN;
	story_begin(&story, &event);
	story_at(&story, 0, 0, -1, 0);
	story_mmap(&story, KERNEL, 0x1000, "[kernel.kallsyms]_text");
	story_at(&story, 5, 0, 7, 7);
	for (int i = 0; i < 4; i++)
		story_sample(&story, (struct perf_sample){ .ip = i ? chain[1] : short_chain[1],
							   .period = i ? 10 : 70,
							   .callchain = i ? chain : short_chain,
							   .callchain_count = i ? 3 : 2 });
	return format("-i '%s' --kallsyms kallsyms", story_end(&story));
}

const char *subject_waiters(void)
{
	need_emulation();
	run_ok("cc -O1 -pthread -o waiters '%s' && " RECORD " -q -o waiters.data -- ./waiters",
	       SOURCE_DIR "/tests/programs/waiters.c");
	return "-i waiters.data";
}
