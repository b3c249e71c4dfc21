#include "emulate/plugin/births.h"

#include "base/vec.h"

struct birth {
	int32_t tid;
	uint32_t creator;
};

static VEC(struct birth) unclaimed;
static unsigned untold;
static pthread_cond_t told = PTHREAD_COND_INITIALIZER;

void births_expect(void)
{
	untold++;
}

void births_tell(int32_t tid, uint32_t creator)
{
	/* Without memory the thread only has no known creator. */
	if (tid && vec_reserve(&unclaimed, 1))
		unclaimed.items[unclaimed.count++] =
			(struct birth){ .tid = tid, .creator = creator };
	untold--;
	pthread_cond_broadcast(&told);
}

uint32_t births_claim(int32_t tid, pthread_mutex_t *lock)
{
	for (;; pthread_cond_wait(&told, lock)) {
		vec_for_each(birth, &unclaimed) {
			if (birth->tid != tid)
				continue;
			uint32_t creator = birth->creator;
			*birth = unclaimed.items[--unclaimed.count];
			return creator;
		}
		if (!untold)
			return 0;
	}
}

void births_forget(void)
{
	unclaimed.count = untold = 0;
	pthread_cond_init(&told, NULL);
}
