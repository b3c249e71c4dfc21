#include "support/perfetto.h"

#include "support/test.h"

const char *need_perfetto(void)
{
	need_heavy_program("node");
	const char *folder = getenv("HINDTRACE_PERFETTO");
	if (!folder || !*folder)
		skip_test("HINDTRACE_PERFETTO is not set");
	return folder;
}

const char *ask_perfetto(const char *subject, const char *options, const char *sql)
{
	const char *folder = need_perfetto();

	write_text("query.sql", sql);
	const char *table =
		run_ok("hindtrace export %s %s -o t.pftrace && node '%s' '%s/engine_bundle.js' "
		       "'%s/trace_processor.wasm' t.pftrace \"$(cat query.sql)\"",
		       subject, options, TOOLS_DIR "/perfetto/query.js", folder, folder);
	return strchr(table, '\n') + 1;
}
