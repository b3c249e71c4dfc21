/* The QEMU plugin that writes the flow log. Zydis tells it how each block ends. */
#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "flow.h"
#include "loaded_files.h"
#include "qemu.h"

enum { IDS_PER_RUN = 65536, MAX_BLOCK_INSTRUCTIONS = 512, QEMU_RESTARTS_CALL = -512 };

int qemu_plugin_version = 1;

static _Thread_local struct {
	uint32_t number, *ids, *next, *end;
	uint64_t arguments[6], handler; /* of the system call in progress */
} self __attribute__((tls_model("initial-exec")));

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static int log_fd = -1;
static uint32_t block_count, thread_count;
static uint64_t guest_base;
static ZydisDecoder zydis;

static void *as_pointer(uint64_t number)
{
	return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr) */
}

static void log_record(uint32_t type, int32_t system_call, const void *payload, size_t size)
{
	static const char zeros[8];
	struct logged_header header = {
		.type = type, .size = size, .thread = self.number, .system_call = system_call
	};
	struct iovec parts[] = {
		{ .iov_base = &header, .iov_len = sizeof(header) },
		{ .iov_base = (void *)payload, .iov_len = size },
		{ .iov_base = (void *)zeros, .iov_len = -size % 8 },
	};

	if (log_fd < 0)
		return;
	pthread_mutex_lock(&log_lock);
	if (writev(log_fd, parts, 3) != (ssize_t)(sizeof(header) + size + -size % 8)) {
		perror("ptgen: writing the flow log");
		_exit(125);
	}
	pthread_mutex_unlock(&log_lock);
}

static void log_run(int system_call)
{
	if (self.next != self.ids)
		log_record(LOGGED_RUN, system_call, self.ids,
			   (self.next - self.ids) * sizeof(*self.ids));
	self.next = self.ids;
}

static void log_map(uint64_t address, uint64_t size, uint64_t offset, const char *path)
{
	union {
		struct logged_map map;
		char room[sizeof(struct logged_map) + PATH_MAX];
	} payload = {
		.map = { .address = address, .size = (size + 4095) & ~4095ull, .offset = offset }
	};
	size_t path_size = strlen(path) + 1;

	memcpy(payload.room + sizeof(payload.map), path, path_size);
	log_record(LOGGED_MAP, 0, &payload, sizeof(payload.map) + path_size);
}

static void log_loaded_code(uint64_t address)
{
	struct loaded_code code;

	if (find_loaded_code(address + guest_base, &code))
		log_map(code.host_address - guest_base, code.size, code.offset, code.path);
}

static __attribute__((noinline)) void make_room(void)
{
	log_run(-1);
	if (self.ids)
		return;
	self.number = __atomic_fetch_add(&thread_count, 1, __ATOMIC_RELAXED);
	self.next = self.ids = malloc(IDS_PER_RUN * sizeof(*self.ids));
	if (!self.ids)
		abort();
	self.end = self.ids + IDS_PER_RUN;
}

static void on_block(unsigned cpu, void *id)
{
	(void)cpu;
	if (self.next == self.end)
		make_room();
	*self.next++ = (uintptr_t)id;
}

/* QEMU runs an instruction with a rep prefix as a block that jumps to itself. */
static void on_rep_block(unsigned cpu, void *id)
{
	if (self.next == self.ids || self.next[-1] != (uintptr_t)id)
		on_block(cpu, id);
}

static enum logged_ending ending_of(const ZydisDecodedInstruction *decoded)
{
	const uint64_t repeats =
		ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
	bool is_direct = decoded->raw.imm[0].is_relative;

	if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return ENDS_IN_KERNEL;
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return is_direct ? ENDS_IN_CONDITIONAL : ENDS_PLAINLY;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return is_direct ? ENDS_IN_JUMP : ENDS_IN_INDIRECT_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return is_direct ? ENDS_IN_CALL : ENDS_IN_INDIRECT_CALL;
	case ZYDIS_CATEGORY_RET:
		return decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR ? ENDS_IN_RETURN
									   : ENDS_IN_KERNEL;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		return ENDS_IN_KERNEL;
	default:
		return decoded->attributes & repeats ? ENDS_IN_REP : ENDS_PLAINLY;
	}
}

/* Gives false for bytes that are not a whole instruction. */
static bool describe_ending(const struct qemu_plugin_insn *last, struct logged_block *block)
{
	ZydisDecodedInstruction decoded;

	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&zydis, NULL, qemu_plugin_insn_data(last),
							qemu_plugin_insn_size(last), &decoded)))
		return false;
	block->ending = ending_of(&decoded);
	if (decoded.raw.imm[0].is_relative)
		block->target =
			qemu_plugin_insn_vaddr(last) + decoded.length + decoded.raw.imm[0].value.s;
	return true;
}

/* QEMU translates under a lock of its own, so ids reach the log in order. */
static void on_translation(uint64_t plugin, struct qemu_plugin_tb *translated)
{
	(void)plugin;
	union {
		char room[sizeof(struct logged_block) + MAX_BLOCK_INSTRUCTIONS];
		struct logged_block block;
	} payload = { 0 };
	struct logged_block *block = &payload.block;
	const struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(translated, 0);
	size_t count = qemu_plugin_tb_n_insns(translated);

	block->ip = qemu_plugin_insn_vaddr(first);
	if (!block_count) {
		guest_base = (uintptr_t)qemu_plugin_insn_haddr(first) - block->ip;
		log_loaded_code(qemu_plugin_start_code());
		/* The first to run is the dynamic linker. */
		log_loaded_code(block->ip);
	}
	/* An instruction that crosses a page is listed in part, but left to the next block. */
	if (!describe_ending(qemu_plugin_tb_get_insn(translated, count - 1), block) && count > 1)
		count--;
	block->count = count;
	for (size_t i = 0; i < count; i++)
		block->lengths[i] = qemu_plugin_insn_size(qemu_plugin_tb_get_insn(translated, i));
	log_record(LOGGED_BLOCK, 0, block, offsetof(struct logged_block, lengths) + count);

	bool is_lone_rep = block->ending == ENDS_IN_REP && count == 1;
	qemu_plugin_register_vcpu_tb_exec_cb(translated, is_lone_rep ? on_rep_block : on_block, 0,
					     as_pointer(block_count++));
}

static void on_system_call(uint64_t plugin, unsigned cpu, int64_t number, uint64_t a0, uint64_t a1,
			   uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6,
			   uint64_t a7)
{
	(void)plugin, (void)cpu, (void)a6, (void)a7;
	memcpy(self.arguments, (uint64_t[]){ a0, a1, a2, a3, a4, a5 }, sizeof(self.arguments));
	log_run(number);
	self.handler = 0;
	if (number == GUEST_SIGACTION && a1) {
		/* The pointer may be a bad one. */
		struct iovec to = { .iov_base = &self.handler, .iov_len = 8 };
		struct iovec from = { .iov_base = as_pointer(a1 + guest_base), .iov_len = 8 };
		process_vm_readv(getpid(), &to, 1, &from, 1, 0);
	} else if (number == GUEST_EXIT) {
		free(self.ids);
		self.ids = self.next = self.end = NULL;
	}
}

static void log_mmap(uint64_t address)
{
	uint64_t size = self.arguments[1], protection = self.arguments[2];
	uint64_t flags = self.arguments[3], fd = self.arguments[4], offset = self.arguments[5];
	char link[32], path[PATH_MAX] = "";

	if (!(protection & PROT_EXEC) || flags & MAP_ANONYMOUS)
		return;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", (int)fd);
	if (readlink(link, path, sizeof(path) - 1) > 0)
		log_map(address, size, offset, path);
}

static void on_system_call_return(uint64_t plugin, unsigned cpu, int64_t number, int64_t result)
{
	(void)plugin, (void)cpu;
	/* The handlers 0 and 1 are SIG_DFL and SIG_IGN. */
	if (number == GUEST_SIGACTION && !result && self.handler > 1)
		log_record(LOGGED_HANDLER, 0, &self.handler, sizeof(self.handler));
	else if (number == GUEST_SIGRETURN && result != QEMU_RESTARTS_CALL)
		log_record(LOGGED_SIGRETURN, 0, "", 0);
	else if (number == GUEST_MMAP && result > 0)
		log_mmap(result);
}

static void on_end(uint64_t plugin, void *data)
{
	(void)plugin, (void)data;
	log_run(-1);
}

static void in_forked_child(void)
{
	log_fd = -1;
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	(void)info;
	if (argc != 1 || strncmp(argv[0], "fd=", 3) != 0)
		return -1;
	/* The program shares our descriptors, so the log moves out of its way. */
	int given = atoi(argv[0] + 3);
	log_fd = fcntl(given, F_DUPFD_CLOEXEC, 900);
	close(given);
	pthread_atfork(NULL, NULL, in_forked_child);
	ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	qemu_plugin_register_vcpu_syscall_cb(plugin, on_system_call);
	qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_system_call_return);
	qemu_plugin_register_atexit_cb(plugin, on_end, NULL);
	return log_fd < 0;
}
