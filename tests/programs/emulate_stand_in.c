/* Stands in for a QEMU with plugin interface -DINTERFACE, 6 or 7, of which no build with plugins is
 * packaged. It loads the plugin and pretends to run one block, which ends in a system call. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#if INTERFACE < 7
#define RELEASE "11.0.2"
#define OLDEST 2
#define CALL(callback, ...) ((void (*)(uint64_t, ...))(callback))(ID, __VA_ARGS__)
#else
#define RELEASE "11.1.0"
#define OLDEST 7
#define CALL(callback, ...) ((void (*)(uintptr_t, ...))(callback))((uintptr_t)__VA_ARGS__, NULL)
#endif

enum { ID = 0x1d, CPU = 0 };

extern const uint8_t code[];
__asm__(".text; .globl code; .type code, @function; code: syscall; .size code, 2");

static void *on_translation, *on_syscall, *on_return, *on_flush, *on_end;
static struct {
	void (*callback)(unsigned, void *);
	void *data;
} on_run[4];
static size_t run_count;

#define REGISTER(name, variable)                                           \
	void qemu_plugin_register_##name##_cb(uint64_t id, void *callback) \
	{                                                                  \
		variable = id == ID ? callback : NULL;                     \
	}
REGISTER(vcpu_tb_trans, on_translation)
REGISTER(vcpu_syscall, on_syscall)
REGISTER(vcpu_syscall_ret, on_return)
REGISTER(flush, on_flush)
REGISTER(atexit, on_end)

void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*callback)(unsigned, void *),
					  int flags, void *data)
{
	on_run[run_count].callback = callback;
	on_run[run_count++].data = data;
}

/* The handle of the block, and of its instruction, is the address of the code. */
size_t qemu_plugin_tb_n_insns(const void *block)
{
	return block == code;
}

const void *qemu_plugin_tb_get_insn(const void *block, size_t index)
{
	return block == code && !index ? code : NULL;
}

size_t qemu_plugin_insn_size(const void *instruction)
{
	return 2;
}

uint64_t qemu_plugin_insn_vaddr(const void *instruction)
{
	return (uintptr_t)instruction;
}

const void *qemu_plugin_insn_haddr(const void *instruction)
{
	return instruction;
}

static int load(const char *option)
{
	static char copy[8192], *arguments[16];
	struct {
		const char *target;
		int oldest, newest;
	} description = { "x86_64", OLDEST, INTERFACE };
	int count = 0;
	snprintf(copy, sizeof(copy), "%s", option);
	void *plugin = dlopen(strtok(copy, ",") + strlen("file="), RTLD_NOW);
	while ((arguments[count] = strtok(NULL, ",")))
		count++;
	int version = plugin ? *(int *)dlsym(plugin, "qemu_plugin_version") : 0;
	if (version < OLDEST || version > INTERFACE)
		return -1;
	int (*install)(uint64_t, void *, int, char **) = dlsym(plugin, "qemu_plugin_install");
	return install(ID, &description, count, arguments);
}

int main(int count, char **words)
{
	if (!strcmp(words[1], "--version"))
		return puts("qemu-x86_64 version " RELEASE) < 0;
	while (strcmp(*words++, "-plugin") != 0)
		continue;
	if (load(*words))
		return 1;
	CALL(on_translation, code);
	for (size_t i = 0; i < run_count; i++)
		on_run[i].callback(CPU, on_run[i].data);
	CALL(on_syscall, CPU, 110L, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L);
	CALL(on_return, CPU, 110L, 4242L);
	CALL(on_flush, 0);
	CALL(on_end, 0);
	return 0;
}
