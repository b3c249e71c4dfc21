/* Targets for the files that a recording names: binaries, jitdumps and lists of symbols. */
#include <elf.h>

#include "fuzz/target.h"
#include "image/unwind.h"
#include "support/images.h"

static void prepare_companion(seed_list *seeds, const char *name)
{
	specimen_write(SPECIMEN_SAMPLES, 2);
	seed_file(seeds, 0, name);
}

static void run_companion(struct span input, const char *name)
{
	write_file(name, input.at, input.left);
	fuzz_command("script -F ip,sym,symoff,dso,insn", SPECIMEN_FILES);
}

#define COMPANION_TARGET(target, file)                 \
	static void prepare_##target(seed_list *seeds) \
	{                                              \
		prepare_companion(seeds, file);        \
	}                                              \
	static void run_##target(struct span input)    \
	{                                              \
		run_companion(input, file);            \
	}                                              \
	const struct fuzz_target target##_target = { #target, prepare_##target, run_##target }

COMPANION_TARGET(jitdump, "jit-100.dump");
COMPANION_TARGET(kallsyms, "kallsyms");
COMPANION_TARGET(perf_map, "tmp/perf-100.map");

static void prepare_elf(seed_list *seeds)
{
	static const char *const variants[] = { "-g", "-s", "-g -gdwarf-4 -Wl,-z,now", "-c" };
	struct program program;

	program_write("binary", 1, &program);
	seed_file(seeds, 0, "binary");
	/* It has a PLT, an inlined function and a landing pad. */
	write_text("binary.c", "void use(int *), release(int *);\n"
			       "static inline void twice(int *p) { use(p); use(p + 1); }\n"
			       "void _Z5entryi(int n) {\n"
			       "	int held __attribute__((cleanup(release))) = n;\n"
			       "	twice(&held);\n"
			       "}\n");
	for (size_t i = 0; i < COUNT_OF(variants); i++) {
		run_ok(SEED_COMPILER
		       " -O2 -fexceptions -fPIC -shared -nostdlib -Wl,--build-id,-z,norelro "
		       "-Wl,-z,noseparate-code %s binary.c -o binary",
		       variants[i]);
		seed_file(seeds, 0, "binary");
	}
}

static void ask_about(struct image *image, uint64_t offset)
{
	struct source_frame frames[4];
	struct unwind_entry entry;
	uint64_t distance;
	size_t size;

	const uint8_t *code = image_code(image, offset, &size);
	if (code)
		(void)*(const volatile uint8_t *)&code[size - 1];
	const struct symbol *symbol = image_symbol_at(image, offset);
	promise(!symbol || (symbol->start <= offset && image_symbol_name(image, symbol)));
	image_name_as_in_perf(image, offset, &distance);
	promise(image_source_at(image, offset, frames, COUNT_OF(frames)) <= COUNT_OF(frames));
	image_functions_at(image, offset, &(struct source_function){ 0 }, 1);
	if (unwind_entry_at(image, offset, &entry))
		promise(entry.start <= offset && offset < entry.end);
	unwind_landing_pad(image, offset);
	image_is_entry_point(image, offset);
}

/* A file that has not been linked is taken for a kernel module. */
static enum image_kind kind_of(struct span file)
{
	span_bytes(&file, EI_NIDENT);
	return span_u16(&file) == ET_REL ? IMAGE_MODULE : IMAGE_FILE;
}

static void run_elf(struct span input)
{
	enum { PLACES = 150 };
	struct image_set *images;

	write_file("binary", input.at, input.left);
	promise(image_set_create(&(struct image_search){ .symfs = "." }, NULL, &images) == 0);
	struct image *image = image_set_add(images, kind_of(input), "/binary", NULL);
	promise(image);
	for (uint64_t place = 0; place < PLACES; place++)
		ask_about(image, 13 * place);
	promise(image_state(image) == IMAGE_FOUND || image_problem(image));
	image_set_destroy(images);
}

const struct fuzz_target elf_target = { .name = "elf", .prepare = prepare_elf, .run = run_elf };
