/* Functions that go by several names. It calls `plain` 3 times, db::get(int) 5 times, and the
 * IFUNCs `pick` and `delegate` 7 times and twice. */
static volatile int sink;

__attribute__((noinline)) void a_longer_name(void)
{
	sink++;
}
void plain(void) __attribute__((alias("a_longer_name")));

void get(int number) __asm__("_ZN2db3getEi");
__attribute__((noinline)) void get(int number)
{
	sink += number;
}

void never_called(void)
{
	sink--;
}

static void chosen(void)
{
	sink += 2;
}

static void passed_over(void)
{
	sink += 3;
}

static void (*resolve(void))(void)
{
	return sink ? passed_over : chosen;
}
void pick(void) __attribute__((ifunc("resolve")));

static void chosen_by_helper(void)
{
	sink += 4;
}

static void (*help_resolver(void))(void)
{
	return chosen_by_helper;
}

static void (*resolve_by_helper(void))(void)
{
	return help_resolver();
}
void delegate(void) __attribute__((ifunc("resolve_by_helper")));

static void (*resolve_idle(void))(void)
{
	return passed_over;
}
void idle(void) __attribute__((ifunc("resolve_idle")));

int getppid(void);

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < 3; i++)
		plain();
	for (int i = 0; i < 5; i++)
		get(i);
	for (int i = 0; i < 7; i++)
		pick();
	for (int i = 0; i < 2; i++)
		delegate();
	if (argc > 1)
		idle();
	return getppid() < 0;
}
