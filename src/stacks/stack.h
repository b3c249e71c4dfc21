/* The stitcher's stacks, shared by the files that make it up:
 *   stack.c           opening and closing frames
 *   stitch.c          adding spans to them
 *   span_ends.c       what ends a span: returns, jumps, signals
 *   kernel.c          the kernel's returns from interrupts, and its tracers' hooks
 *   nonlocal_jumps.c  where a longjmp, an exception, a switch or a gap leads
 *   suspended.c       the stacks of suspended coroutines
 *   generated_code.c  the calls and returns of HotSpot's and V8's code
 *   goroutines.c      Go's scheduler
 *   ocaml.c           OCaml's exceptions and effects
 *   forks.c           the frames that a new process starts with
 *   stack_copies.c    all the frames, for folding paths and for checkpoints
 *   user_exits.c      telling a sink when a thread leaves user mode */
#ifndef STACKS_STACK_H
#define STACKS_STACK_H

#include "stacks/hints.h"
#include "stacks/summary.h"

typedef VEC(struct frame) frame_list;

enum { SYSCALL_SIZE = 2 }; /* the kernel steps back over one to restart it */

/* How many frames a search may always pass: see stack_may_search(). */
enum { MOST_SEARCHED = 4096 };

enum stack_state {
	STACK_UNSEEN,
	STACK_RUNNING,
	STACK_IN_KERNEL, /* which is not traced */
	STACK_OUTSIDE,	 /* of an address filter */
	STACK_LOST,
};

/* A system call that may have made a process. */
struct fork_frames {
	uint64_t time, end_time; /* the second is 0 until it is seen to return */
	frame_list frames;
};

/* One thread's, or one CPU's for an idle task. */
struct stack {
	const struct thread *thread;
	size_t index;
	int32_t cpu;
	enum stack_state state;
	bool counted;
	uint8_t gap_cause;
	uint64_t stopped_at, resumes_at; /* a restarted system call resumes at the first */
	struct pause_times pause;	 /* the notes of the one that it is in */
	struct counters now;
	uint64_t order; /* of its last span */

	frame_list frames;
	uint64_t search_credit;	       /* see stack_may_search() */
	VEC(struct fork_frames) forks; /* its latest, oldest first */
	frame_list before_gap;	 /* frames that a gap cut it off from, which it may come back to */
	uint64_t before_gap_age; /* the instructions that their root had seen */
	size_t fresh;		 /* how many frames were entered since the last doubt */
	bool was_found_again;	 /* since its last exit from user mode */

	struct stack_switch last_switch;
	struct suspended_stack *last_suspended; /* by this thread, if it still is; else NULL */
	uint32_t goroutine; /* the `source` of the switch that led to the running stack */
	bool recovers;	    /* the next switch is to `last_suspended` */
	/* What a runtime is about to do: how many of OCaml's fibers an effect has passed, how many
	 * frames V8's exception has, and how many frames a deoptimisation has unpacked. */
	size_t fibers_passed, frames_passed;
	int64_t frames_unpacked;
	uint64_t performed_at; /* the stack pointer of that effect */

	struct {
		bool is_open;
		uint64_t resume_ip;
		uint64_t breaks; /* the stitcher's, at the time */
	} exit;
};

struct suspended_stack {
	int32_t pid;
	frame_list frames;
	uint64_t stack_pointer; /* or 0 */
	uint32_t goroutine;	/* as in struct stack; only for one that Go's scheduler has */
	struct hint_place hint; /* a goroutine keeps these two of its thread's */
	size_t fresh;
	bool is_continuation; /* it goes on on top of the stack that resumes it */
	struct stack *suspender;
	struct suspended_list *list;
	struct suspended_stack *older, *newer;
	VEC(struct suspended_key) keys;
};

struct suspended_list {
	struct suspended_stack *oldest, *newest;
	size_t frame_count;
};

/* All zero is an empty one. */
struct suspended_stacks {
	/* The second has old ones that stopped where others have gone on again. */
	struct suspended_list all, waiting;
	struct table by_key; /* a ring of struct suspended_key, at its oldest */
	struct table resumed_at;
};

struct stitcher {
	const struct recording *recording;
	const struct call_sink *sink; /* or NULL */
	struct call_tree *tree;
	struct latencies *latencies; /* or NULL */
	struct hints *hints;
	uint64_t kernel_start;
	bool lists_functions; /* the spans do */

	VEC(struct stack *) stacks; /* in order of appearance */
	struct table stacks_by_thread;
	struct suspended_stacks all_suspended;
	VEC(uint32_t) paths; /* of the current span's nodes; their hashes at first */
	caller_list callers; /* of the last doubt */
	bool guessed_wrong;
	uint64_t ids;
	uint64_t long_calls; /* see `counts_from` in struct call_sink */
	uint64_t breaks;     /* in the traces of CPUs: at each, any thread may have run unseen */

	int status; /* the first failure, after which nothing is given out */
	struct hind_error *err;
};

static inline void stitcher_need(struct stitcher *stitcher, bool allocated)
{
	if (!allocated && !stitcher->status)
		stitcher->status = fail_memory(stitcher->err);
}

/* Tells the sink of a @cost of @stack, whose first three members need not be set. */
static inline void stitcher_give_cost(struct stitcher *stitcher, const struct stack *stack,
				      struct added_cost cost)
{
	const struct call_sink *sink = stitcher->sink;
	if (!sink || !sink->cost || stitcher->status)
		return;
	cost.thread = stack->thread;
	cost.cpu = stack->cpu;
	cost.time = stack->now.time;
	stitcher->status = sink->cost(sink->context, &cost, stitcher->tree, stitcher->err);
}

/* The subkey in `stacks_by_thread`. Each CPU has its own idle task, and its own unknown one. */
static inline uint64_t stack_subkey(const struct thread *thread, int32_t cpu)
{
	return thread->tid <= 0 ? cpu : 0;
}

/* NULL if no span has had that thread yet. */
static inline struct stack *stitcher_find_stack(const struct stitcher *stitcher,
						const struct thread *thread, int32_t cpu)
{
	return table_pointer(&stitcher->stacks_by_thread, thread->index, stack_subkey(thread, cpu));
}

static inline struct frame *stack_top(const struct stack *stack)
{
	return stack->frames.count ? vec_last(&stack->frames) : NULL;
}

static inline const struct function *frame_function(const struct stitcher *stitcher,
						    const struct frame *frame)
{
	return stitcher->tree->nodes.items[frame->path].function;
}

/* Whether a search may go on down to @depth. A long one spends the credit that the stack earned as
 * it grew, so one jump can unwind any depth, and many jumps on a deep stack stay cheap. */
static inline bool stack_may_search(struct stack *stack, size_t depth)
{
	if (stack->frames.count - depth <= MOST_SEARCHED)
		return true;
	return stack->search_credit && stack->search_credit--;
}

/* stack.c */

/* Gives the new frame, or NULL when out of memory. It counts as a call unless @flags say that none
 * was seen. */
struct frame *stack_push(struct stitcher *stitcher, struct stack *stack,
			 const struct function *function, uint64_t return_ip, uint32_t flags);
/* For a call to a thunk, from the top frame. */
void stack_push_thunk(struct stitcher *stitcher, struct stack *stack, uint64_t return_ip);
/* Closes frames, with @flags added, until @depth are left. */
void stack_pop_to(struct stitcher *stitcher, struct stack *stack, size_t depth, uint32_t flags);
/* Closes the top frame, and opens one for @function that returns to the same place. */
void stack_replace(struct stitcher *stitcher, struct stack *stack, const struct function *function,
		   uint32_t flags);
/* The top frame jumps to @to, which is a tail call unless that is within its function. */
void stack_go_on(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to);
/* Makes sure that the top frame is for the function at @addr. */
void stack_settle(struct stitcher *stitcher, struct stack *stack, const struct code_addr *addr);

/* Ends the calls from @depth up for now, and starts them again. The frames stay. */
void stack_suspend(struct stitcher *stitcher, struct stack *stack, size_t depth, uint32_t flags);
void stack_resume(struct stitcher *stitcher, struct stack *stack, size_t depth);
/* Copies of frames, with no time of their own yet. */
void frames_copy(struct stitcher *stitcher, frame_list *to, const frame_list *from);
/* The same, as they are. */
void frames_clone(struct stitcher *stitcher, frame_list *to, const frame_list *from);
/* For suspended frames that will not go on. */
void frames_abandon(struct stitcher *stitcher, const struct frame *frames, size_t count);
void stitcher_give_call(struct stitcher *stitcher, const struct call *call);

/* span_ends.c */

void stack_end_span(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending);
/* Says that the stack is in doubt, and gives the callers that hindsight knows. */
struct callers stack_doubt(struct stitcher *stitcher, struct stack *stack);
/* Says that the frames from @depth up are about to end, by a return to @to. */
void stack_note_return(struct stitcher *stitcher, struct stack *stack, size_t depth,
		       const struct code_addr *to);
/* The code at @to runs, after something that was not seen. The second keeps no frame. */
void stack_find_again(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to);
void stack_start_afresh(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to);

/* The top frame returns to @to, and is from before the last doubt. */
void stack_return_outward(struct stitcher *stitcher, struct stack *stack,
			  const struct code_addr *to);
/* The kernel goes back to user code at @to, and the thread had stopped at one of two addresses. */
void stack_come_back(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to,
		     uint64_t stopped_at, uint64_t resumes_at);

/* Whether a new program starts there. */
bool addr_starts_program(const struct code_addr *addr);
/* Whether it is a system call, an interrupt or a fault. */
bool ending_enters_kernel(const struct span_end *ending);

/* The kernel and the three runtimes. A function that gives a bool has dealt with the branch if that
 * is true. */

/* kernel.c */

/* For a system call or an interrupt, and for the return from one. */
void kernel_take_entry(struct stitcher *stitcher, struct stack *stack,
		       const struct span_end *ending);
void kernel_take_exit(struct stitcher *stitcher, struct stack *stack,
		      const struct span_end *ending);
bool kernel_take_return(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to);
bool kernel_take_jump(struct stitcher *stitcher, struct stack *stack,
		      const struct span_end *ending);

/* generated_code.c */

void generated_take_step(struct stack *stack);
void generated_take_idiom(struct stitcher *stitcher, struct stack *stack,
			  const struct span_end *ending);
bool generated_take_return(struct stitcher *stitcher, struct stack *stack,
			   const struct span_end *ending);
bool generated_take_jump(struct stitcher *stitcher, struct stack *stack,
			 const struct span_end *ending);

/* goroutines.c */

void goroutines_take_step(struct stitcher *stitcher, struct stack *stack);
/* For a switch after which a goroutine goes on where it stopped, if it is known which. */
bool goroutines_take_switch(struct stitcher *stitcher, struct stack *stack,
			    const struct code_addr *to);
/* The suspended goroutine that the switch to @to is known to lead to, or NULL. */
struct suspended_stack *goroutines_find(struct stitcher *stitcher, struct stack *stack,
					const struct code_addr *to);

/* ocaml.c */

void ocaml_take_step(struct stitcher *stitcher, struct stack *stack);
/* For a jump or a return out of a frame that has switched stacks. */
bool ocaml_take_switch(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to);

/* forks.c */

void forks_note_system_call(struct stitcher *stitcher, struct stack *stack,
			    const struct span_end *ending);
void forks_note_return(struct stack *stack);
/* For a new process. What does not fit it is then dropped, as after a gap. */
void forks_inherit_frames(struct stitcher *stitcher, struct stack *stack);
/* Whether a thread will come out of the kernel, to @callers, as a new process does. */
bool forks_lead_to(const struct stitcher *stitcher, struct callers callers);
void forks_free(struct stack *stack);

/* stack_copies.c */

typedef void frames_visitor(void *context, frame_list *frames);

/* Every list of frames that has paths in the tree. */
void stitcher_visit_frames(struct stitcher *stitcher, frames_visitor *visit, void *context);
/* Gives @to, which has seen no span, all the stacks of @from, with their paths in its own tree. */
void stitcher_copy(struct stitcher *to, const struct stitcher *from);
/* Makes it as if a filter had accepted nothing so far. */
void stitcher_uncount(struct stitcher *stitcher);

/* user_exits.c */

/* Whether it leads to user mode from the kernel, or from where tracing was off. */
bool ending_enters_user_code(const struct stitcher *stitcher, const struct span_end *ending);
/* For a sink that wants exits: one on each side of stack_end_span(). */
void exits_before(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending);
void exits_after(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending);
/* Nothing more is seen of the thread. */
void exits_finish(struct stitcher *stitcher, struct stack *stack);

/* nonlocal_jumps.c. Each of these leaves the stack as it is when the code at @to runs. */

/* After a jump or a return that is not an ordinary one. */
void stack_jump_nonlocally(struct stitcher *stitcher, struct stack *stack,
			   const struct code_addr *to, struct callers callers);
/* The continuation that the switch just made most likely leads to, or NULL. */
struct suspended_stack *stack_choose_continuation(const struct stitcher *stitcher,
						  const struct stack *stack,
						  struct callers callers);
/* For a stack that was resumed by a guess, which @callers may contradict. */
void stack_correct(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to,
		   struct callers callers);
/* After a gap, or for an empty stack. */
void stack_recover(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to,
		   struct callers callers);

/* suspended.c */

enum key_kind {
	KEY_ADDRESS,	   /* that it can go on at */
	KEY_FUNCTION,	   /* the same */
	KEY_CALLERS,	   /* see suspended_callers_key() */
	KEY_STACK_POINTER, /* divided by NEAR_STACK_POINTER */
	KEY_GOROUTINE,
};

/* A stack goes on with a pointer that is less than this above the one that it was left with. */
enum { NEAR_STACK_POINTER = 512 };

/* One way to find a suspended stack. */
struct suspended_key {
	enum key_kind kind;
	uint64_t value;
	struct suspended_stack *stack;
	size_t depth; /* how many frames are left then */
	struct suspended_key *older, *newer;
};

/* Most coroutines stop at one of a few addresses, so the first two and three of their callers make
 * keys too. */
enum { FEWEST_KEYED_CALLERS = 2, MOST_KEYED_CALLERS = 3 };

static inline uint64_t suspended_callers_key(uint64_t key, uint64_t caller_ip)
{
	return hash_pair(key, caller_ip) | 1;
}

/* Moves the frames from @depth up into a suspended stack, which `last_suspended` then is. */
void suspend_frames(struct stitcher *stitcher, struct stack *stack, size_t depth);
void suspend_goroutine(struct stitcher *stitcher, struct stack *stack);
/* The oldest key with this value, or NULL. Its `newer` leads round to it again. */
const struct suspended_key *suspended_find(const struct stitcher *stitcher,
					   const struct stack *stack, enum key_kind kind,
					   uint64_t value);
/* Suspends all of @stack, and makes it the first @depth frames of @suspended. */
void resume_suspended(struct stitcher *stitcher, struct stack *stack,
		      struct suspended_stack *suspended, size_t depth);
/* Puts the frames of @suspended in the place of the top one. */
void resume_on_top(struct stitcher *stitcher, struct stack *stack,
		   struct suspended_stack *suspended);
/* For one that will not go on. */
void suspended_give_up(struct stitcher *stitcher, struct suspended_stack *suspended);
void suspended_clear(struct stitcher *stitcher);
/* For stitcher_copy(), once @to has the stacks. */
void suspended_copy(struct stitcher *to, const struct stitcher *from);

#endif
