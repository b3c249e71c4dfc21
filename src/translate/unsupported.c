/* Takes the place of the rest of this folder on other processors. */
#include "translate/translate.h"

int translate_record(const struct translate_options *options, struct hind_error *err,
		     struct translate_result *result)
{
	(void)options;
	*result = (struct translate_result){ .refused = true };
	return fail(err, HIND_ERR_UNSUPPORTED, "cannot translate: that needs an x86-64 processor");
}
