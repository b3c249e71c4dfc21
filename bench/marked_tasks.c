/* Linked into the command for serial_share.sh: at -j 1, it gives the thread another name while it
 * does what other threads could have done. */
#include <sys/prctl.h>

#include "decode/decoder.h"

/* The linker's --wrap gives these symbols their meaning. */
typedef __typeof__(pool_wait) waiter;
typedef __typeof__(decoder_visit_all) visitor;
waiter plain_wait __asm__("__real_pool_wait");
waiter marked_wait __asm__("__wrap_pool_wait");
visitor plain_visit __asm__("__real_decoder_visit_all");
visitor marked_visit __asm__("__wrap_decoder_visit_all");

void marked_wait(struct thread_pool *pool, struct task *task)
{
	if (task->state == TASK_IDLE)
		return;
	prctl(PR_SET_NAME, "parallel");
	plain_wait(pool, task);
	prctl(PR_SET_NAME, "serial");
}

int marked_visit(const struct decoder *decoder, trail_visitor *visit, void *context,
		 struct progress progress, struct hind_error *err)
{
	prctl(PR_SET_NAME, "parallel");
	int status = plain_visit(decoder, visit, context, progress, err);
	prctl(PR_SET_NAME, "serial");
	return status;
}
