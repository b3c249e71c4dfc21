#include "export/compilers/code_layout.h"

enum { LLVM_PAGE_SIZE = 4096 };

struct plt_sections plt_sections_of(const struct binary *file)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct plt_sections plt;

	for (size_t at = 0; at < COUNT_OF(names); at++)
		plt.headers[at] = binary_section_named(file, names[at]).header;
	return plt;
}

bool plt_sections_hold(const struct plt_sections *plt, uint64_t address)
{
	for (size_t at = 0; at < COUNT_OF(plt->headers); at++)
		if (address - plt->headers[at].sh_addr < plt->headers[at].sh_size)
			return true;
	return false;
}

uint64_t llvm_code_start(const struct binary *file)
{
	vec_for_each(segment, &file->segments)
		if (segment->executable)
			return segment->address & -(uint64_t)LLVM_PAGE_SIZE;
	return 0;
}
