#include "base/on_demand.h"

#include <math.h>

#include "support/test.h"

#define FUNCTIONS(each) each(cbrt) each(floor)

static void functions_are_loaded_or_named_as_missing(void **state)
{
	static const char *const names[] = { FUNCTIONS(ON_DEMAND_NAME) NULL };
	struct {
		FUNCTIONS(ON_DEMAND_MEMBER)
	} library;
	struct hind_error err;

	assert_int_equal(load_on_demand("libm.so.6", names, &err, &library), 0);
	assert_int_equal((int)library.floor(library.cbrt(30)), 3);
	assert_int_equal(load_on_demand("libabsent.so.1", names, &err, &library),
			 HIND_ERR_UNSUPPORTED);
	assert_contains(err.message, "install libabsent.so.1");
	assert_int_equal(
		load_on_demand("libm.so.6", (const char *[]){ "absent", NULL }, &err, &library),
		HIND_ERR_UNSUPPORTED);
	assert_contains(err.message, "libm.so.6 lacks absent");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_are_loaded_or_named_as_missing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
