#include "base/on_demand.h"

#include <dlfcn.h>

int load_on_demand(const char *library, const char *const *names, struct hind_error *err,
		   void *functions)
{
	void *handle = dlopen(library, RTLD_NOW | RTLD_NODELETE);
	if (!handle)
		return fail(err, HIND_ERR_UNSUPPORTED, "install %s; cannot load %s", library,
			    dlerror());

	size_t count = 0;
	for (void *found; names[count] && (found = dlsym(handle, names[count])); count++)
		memcpy((void **)functions + count, &found, sizeof(found));
	dlclose(handle);
	return names[count] ? fail(err, HIND_ERR_UNSUPPORTED,
				   "%s lacks %s; install a later version", library, names[count])
			    : 0;
}
