/* The numbers and fixed layouts of perf.data. They are spelled out here, under names that do not
 * clash with linux/perf_event.h, so that what we read does not depend on the system's headers. */
#ifndef PERFDATA_FORMAT_H
#define PERFDATA_FORMAT_H

#include "base/core.h"

#define PERF_FILE_MAGIC 0x32454c4946524550 /* "PERFILE2" */

enum {
	PERF_FILE_HEADER_SIZE = 104,
	PERF_PIPE_HEADER_SIZE = 16,
	PERF_SECTION_SIZE = 16, /* u64 offset, u64 size */
	ID_INDEX_ENTRY_SIZE = 32,
	RECORD_HEADER_SIZE = 8, /* u32 type, u16 misc, u16 size */
	RECORD_MAX_SIZE = 0xffff,
};

enum record_type {
	RECORD_MMAP = 1,
	RECORD_LOST,
	RECORD_COMM,
	RECORD_EXIT,
	RECORD_THROTTLE,
	RECORD_UNTHROTTLE,
	RECORD_FORK,
	RECORD_READ,
	RECORD_SAMPLE,
	RECORD_MMAP2,
	RECORD_AUX,
	RECORD_ITRACE_START,
	RECORD_LOST_SAMPLES,
	RECORD_SWITCH,
	RECORD_SWITCH_CPU_WIDE,
	RECORD_NAMESPACES,
	RECORD_KSYMBOL,
	RECORD_BPF_EVENT,
	RECORD_CGROUP,
	RECORD_TEXT_POKE,
	RECORD_AUX_OUTPUT_HW_ID,
	RECORD_CALLCHAIN_DEFERRED,

	RECORD_FIRST_USER_TYPE = 64, /* from here on perf makes them, and they have no sample_id */
	RECORD_ATTR = RECORD_FIRST_USER_TYPE,
	RECORD_EVENT_TYPE,
	RECORD_TRACING_DATA,
	RECORD_BUILD_ID,
	RECORD_FINISHED_ROUND,
	RECORD_ID_INDEX,
	RECORD_AUXTRACE_INFO,
	RECORD_AUXTRACE,
	RECORD_AUXTRACE_ERROR,
	RECORD_THREAD_MAP,
	RECORD_CPU_MAP,
	RECORD_STAT_CONFIG,
	RECORD_STAT,
	RECORD_STAT_ROUND,
	RECORD_EVENT_UPDATE,
	RECORD_TIME_CONV,
	RECORD_FEATURE,
	RECORD_COMPRESSED,
	RECORD_FINISHED_INIT,
	RECORD_COMPRESSED2,
	RECORD_BPF_METADATA,
	RECORD_SCHEDSTAT_CPU,
	RECORD_SCHEDSTAT_DOMAIN,
	RECORD_TYPE_COUNT
};

/* A record's `misc`. The meaning of the high bits depends on its type. */
enum {
	MISC_CPUMODE_MASK = 7,
	MISC_KERNEL = 1,
	MISC_USER = 2,
	MISC_HYPERVISOR = 3,
	MISC_GUEST_KERNEL = 4,
	MISC_GUEST_USER = 5,
	MISC_MMAP_DATA = 1 << 13,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_EXEC = 1 << 13,
	MISC_SWITCH_OUT = 1 << 13,
	MISC_EXACT_IP = 1 << 14,
	MISC_SWITCH_OUT_PREEMPT = 1 << 14,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
	MISC_LOST_SAMPLES_BPF = 1 << 15,
};

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CPUID,
	FEATURE_TOTAL_MEM,
	FEATURE_CMDLINE,
	FEATURE_EVENT_DESC,
	FEATURE_CPU_TOPOLOGY,
	FEATURE_NUMA_TOPOLOGY,
	FEATURE_BRANCH_STACK,
	FEATURE_PMU_MAPPINGS,
	FEATURE_GROUP_DESC,
	FEATURE_AUXTRACE,
	FEATURE_STAT,
	FEATURE_CACHE,
	FEATURE_SAMPLE_TIME,
	FEATURE_MEM_TOPOLOGY,
	FEATURE_CLOCKID,
	FEATURE_DIR_FORMAT,
	FEATURE_BPF_PROG_INFO,
	FEATURE_BPF_BTF,
	FEATURE_COMPRESSED,
	FEATURE_CPU_PMU_CAPS,
	FEATURE_CLOCK_DATA,
	FEATURE_HYBRID_TOPOLOGY,
	FEATURE_PMU_CAPS,
	FEATURE_CPU_DOMAIN_INFO,
	FEATURE_E_MACHINE,
	FEATURE_CLN_SIZE,
	FEATURE_BITS = 256
};

/* perf_attr.type. Other PMUs get their numbers at boot. */
enum {
	EVENT_HARDWARE,
	EVENT_SOFTWARE,
	EVENT_TRACEPOINT,
	EVENT_HW_CACHE,
	EVENT_RAW,
	EVENT_BREAKPOINT,
};

/* perf_attr.config of the software event that counts nothing. */
enum { SOFTWARE_DUMMY = 9 };

/* perf_attr.sample_type */
enum {
	SAMPLE_IP = 1 << 0,
	SAMPLE_TID = 1 << 1,
	SAMPLE_TIME = 1 << 2,
	SAMPLE_ADDR = 1 << 3,
	SAMPLE_READ = 1 << 4,
	SAMPLE_CALLCHAIN = 1 << 5,
	SAMPLE_ID = 1 << 6,
	SAMPLE_CPU = 1 << 7,
	SAMPLE_PERIOD = 1 << 8,
	SAMPLE_STREAM_ID = 1 << 9,
	SAMPLE_RAW = 1 << 10,
	SAMPLE_BRANCH_STACK = 1 << 11,
	SAMPLE_REGS_USER = 1 << 12,
	SAMPLE_STACK_USER = 1 << 13,
	SAMPLE_WEIGHT = 1 << 14,
	SAMPLE_DATA_SRC = 1 << 15,
	SAMPLE_IDENTIFIER = 1 << 16,
	SAMPLE_TRANSACTION = 1 << 17,
	SAMPLE_REGS_INTR = 1 << 18,
	SAMPLE_PHYS_ADDR = 1 << 19,
	SAMPLE_AUX = 1 << 20,
	SAMPLE_CGROUP = 1 << 21,
	SAMPLE_DATA_PAGE_SIZE = 1 << 22,
	SAMPLE_CODE_PAGE_SIZE = 1 << 23,
	SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

/* perf_attr.read_format */
enum {
	READ_TIME_ENABLED = 1 << 0,
	READ_TIME_RUNNING = 1 << 1,
	READ_ID = 1 << 2,
	READ_GROUP = 1 << 3,
	READ_LOST = 1 << 4,
};

/* perf_attr.branch_sample_type */
enum {
	BRANCH_SAMPLE_USER = 1 << 0,
	BRANCH_SAMPLE_KERNEL = 1 << 1,
	BRANCH_SAMPLE_ANY = 1 << 3,
	BRANCH_SAMPLE_SOME_KINDS = 0x37f0, /* any_call, any_ret, cond and the like */
	BRANCH_SAMPLE_CALL_STACK = 1 << 11,
	BRANCH_SAMPLE_NO_FLAGS = 1 << 14,
	BRANCH_SAMPLE_NO_CYCLES = 1 << 15,
	BRANCH_SAMPLE_TYPE_SAVE = 1 << 16,
	BRANCH_SAMPLE_HW_INDEX = 1 << 17,
	BRANCH_SAMPLE_COUNTERS = 1 << 19,
};

/* Call chain entries from CONTEXT_FIRST up say whose addresses follow. */
#define CONTEXT_HYPERVISOR ((uint64_t)-32)
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640) /* a cookie follows, and no address */
#define CONTEXT_FIRST ((uint64_t)-4095)

/* The flags of an AUX record. */
enum {
	AUX_FLAG_TRUNCATED = 1 << 0,
	AUX_FLAG_OVERWRITE = 1 << 1,
	AUX_FLAG_PARTIAL = 1 << 2,
	AUX_FLAG_COLLISION = 1 << 3,
};

enum auxtrace_type {
	AUXTRACE_NONE,
	AUXTRACE_INTEL_PT,
	AUXTRACE_INTEL_BTS,
	AUXTRACE_CS_ETM,
	AUXTRACE_ARM_SPE,
	AUXTRACE_S390_CPUMSF,
	AUXTRACE_HISI_PTT,
};

/* The kernel's struct perf_event_attr as a little-endian machine lays it out. */
struct perf_attr {
	uint32_t type;
	uint32_t size; /* as its writer gave it; members past that are zero */
	uint64_t config;
	uint64_t sample_period; /* a frequency if `freq` is set */
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t disabled : 1, inherit : 1, pinned : 1, exclusive : 1, exclude_user : 1,
		exclude_kernel : 1, exclude_hv : 1, exclude_idle : 1, mmap : 1, comm : 1, freq : 1,
		inherit_stat : 1, enable_on_exec : 1, task : 1, watermark : 1, precise_ip : 2,
		mmap_data : 1, sample_id_all : 1, exclude_host : 1, exclude_guest : 1,
		exclude_callchain_kernel : 1, exclude_callchain_user : 1, mmap2 : 1, comm_exec : 1,
		use_clockid : 1, context_switch : 1, write_backward : 1, namespaces : 1,
		ksymbol : 1, bpf_event : 1, aux_output : 1, cgroup : 1, text_poke : 1, build_id : 1,
		inherit_thread : 1, remove_on_exec : 1, sigtrap : 1, defer_callchain : 1,
		defer_output : 1, reserved_flags : 24;
	uint32_t wakeup_events;
	uint32_t bp_type;
	uint64_t config1, config2; /* a breakpoint's address and length */
	uint64_t branch_sample_type;
	uint64_t sample_regs_user;
	uint32_t sample_stack_user;
	int32_t clockid;
	uint64_t sample_regs_intr;
	uint32_t aux_watermark;
	uint16_t sample_max_stack;
	uint16_t reserved;
	uint32_t aux_sample_size;
	uint32_t aux_action;
	uint64_t sig_data;
	uint64_t config3, config4;
};
_Static_assert(sizeof(struct perf_attr) == 144, "the layout in a file");

/* One entry of a branch stack, as a little-endian machine lays it out. */
struct perf_branch {
	uint64_t from, to;
	uint64_t mispredicted : 1, predicted : 1, in_transaction : 1, aborted : 1, cycles : 16,
		type : 4, speculation : 2, new_type : 4, privilege : 3, not_taken : 1,
		reserved : 30;
};
_Static_assert(sizeof(struct perf_branch) == 24, "the layout in a file");

#endif
