/* Who ran where and what was mapped, at any time. Built in one pass over a recording's sideband
 * records, and immutable after that, so that any number of threads can ask. Times are perf's. */
#ifndef SYSTEM_SYSTEM_H
#define SYSTEM_SYSTEM_H

#include "base/span.h"
#include "image/image.h"

struct perf_file;
struct saved_page;
struct system;

/* One thread's life: a thread id that is used again gives another struct thread. */
struct thread {
	int32_t pid, tid;
	uint32_t index;		     /* from 0 */
	const struct thread *parent; /* that forked it, or NULL */
	uint64_t fork_time;	     /* if it has a parent */
};

/* An immutable set of mappings. NULL is the empty one. */
struct layout;

/* Equal ranges of one image are one struct mapping, whichever processes have them. */
struct mapping {
	uint64_t start, end;
	uint64_t offset; /* of `start` in the image; for the kernel and JIT code, an address */
	struct image *image;
	uint32_t index; /* from 0 */
	bool executable;
	/* Where the code differs from the image's: mappings that have `bytes` for an image. */
	const struct layout *patches;
	const struct span *bytes;
	/* The recorder's copy of the page, or NULL. With one, the image only gives names. */
	const struct saved_page *saved;
	const struct mapping *common; /* see system_common_mapping(); or NULL */
};

/* @mapping may be NULL. */
static inline bool mapping_holds(const struct mapping *mapping, uint64_t address)
{
	return mapping && address >= mapping->start && address < mapping->end;
}

uint64_t saved_page_offset(const struct mapping *mapping, uint64_t address);

/* Where @address, which @mapping holds, is in its image. In a saved page of generated code, offsets
 * rise with addresses only within a function. */
static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
	if (UNLIKELY(mapping->saved))
		return saved_page_offset(mapping, address);
	return address - mapping->start + mapping->offset;
}

/* Whether a program wrote the code as it ran, so that it need not keep to the rules of C. What the
 * kernel generates keeps to them, and does not count. */
bool mapping_is_generated(const struct mapping *mapping);

/* The code at @ip in @mapping, and how many bytes follow; or NULL. They are right for every
 * instruction that starts before mapping_code_end(). */
const uint8_t *mapping_code(const struct mapping *mapping, uint64_t ip, size_t *size);
uint64_t mapping_code_end(const struct mapping *mapping, uint64_t ip);

/* What a thread could address. Equal members mean equal contents. */
struct space {
	const struct layout *user, *kernel;
};

const struct mapping *layout_find(const struct layout *layout, uint64_t address);
/* The mapping that holds @address, or else the next one up, or NULL. */
const struct mapping *layout_from(const struct layout *layout, uint64_t address);
const struct mapping *space_find(const struct space *space, uint64_t address);

/* A time after every record: the right one to ask about for a trace that has no times. */
#define END_OF_TIME UINT64_MAX

int system_build(struct perf_file *file, struct image_set *images, struct hind_error *err,
		 struct system **out);
/* For a raw trace: thread 0 of process 0, called @comm, with these mappings at all times. */
int system_build_fixed(const char *comm, const struct mapping *mappings, size_t count,
		       struct hind_error *err, struct system **out);
void system_destroy(struct system *system);

size_t system_thread_count(const struct system *system);
const struct thread *system_thread_at(const struct system *system, size_t index);
/* Every mapping of every layout. */
size_t system_mapping_count(const struct system *system);
const struct mapping *system_mapping_at(const struct system *system, size_t index);
/* Code that processes have at different addresses also has a common mapping, at made-up addresses
 * that are the same for all of them. Whoever needs no true addresses can decode it once there. */
bool system_has_common_mappings(const struct system *system);
/* The one that holds the made-up @address, or NULL. */
const struct mapping *system_common_mapping(const struct system *system, uint64_t address);

/* @mapping holds *@address, or is NULL. Moves both to its common mapping, if it has one. */
const struct mapping *mapping_to_common(const struct mapping *mapping, uint64_t *address);

/* The lowest kernel address. */
uint64_t system_kernel_start(const struct system *system);

/* 0 is no address. */
static inline bool system_is_user_ip(const struct system *system, uint64_t ip)
{
	return ip && ip < system_kernel_start(system);
}

/* The address of the kernel's global function @name, or 0. */
uint64_t system_kernel_function(const struct system *system, const char *name);

/* In these, a record at exactly @time has taken effect, and *@until is the first later time at
 * which the answer may differ, or END_OF_TIME. A thread is never NULL: the unknown one has pid and
 * tid -1. Before its first record, a thread id or a CPU has the first thread that it ever had. */

const struct thread *system_thread(const struct system *system, int32_t tid, uint64_t time);
/* From ITRACE_START, SWITCH, SWITCH_CPU_WIDE and sched_switch. Between a SWITCH out and the next
 * SWITCH in, it is the thread that comes in: the kernel starts its trace before that record. */
const struct thread *system_thread_on_cpu(const struct system *system, int32_t cpu, uint64_t time,
					  uint64_t *until);
/* The time for which a CPU had one thread. The switch to it is made after the record that
 * announces it, at `since`, and before the first that shows it running, at `confirmed`. */
struct cpu_slice {
	uint64_t since, confirmed, until; /* the last two may be END_OF_TIME */
};

struct cpu_slice system_cpu_slice(const struct system *system, int32_t cpu, uint64_t time);
/* ":TID" if the recording does not say. */
const char *system_comm(const struct system *system, const struct thread *thread, uint64_t time,
			uint64_t *until);
/* Each name that it ever had, by @number from 0. NULL after the last. */
const char *system_comm_at(const struct system *system, const struct thread *thread, size_t number);
/* The mappings for following a trace. A trace's clock lags behind the records', so these include
 * every later mapping up to the next exec or the next one that replaces executable memory. The
 * answer thus changes rarely, and what was decoded under it stays valid. */
struct space system_code_space(const struct system *system, const struct thread *thread,
			       uint64_t time, uint64_t *until);
/* The mappings made up to @time and no others. Like perf, it keeps those from before an exec
 * until they are replaced. */
struct space system_space(const struct system *system, const struct thread *thread, uint64_t time);

/* What the thread's process had mapped when it last got a vdso. */
const struct layout *system_layout_before_vdso(const struct system *system,
					       const struct thread *thread);

/* What perf knows when it handles a record. */
struct context {
	const struct thread *thread;
	const char *comm;
	struct space space;
};

/* The context of thread @tid once the record with this @sequence in PERF_TIME_ORDER has taken
 * effect. Unlike a time, that is exact for ties and for recordings without times. */
struct context system_context(const struct system *system, int32_t tid, uint64_t sequence);

#endif
