#include "export/sqlite/schema.h"

#include <stdio.h>

#include "flow/trail.h"

enum { FORMAT_VERSION = 1, APPLICATION_ID = 0x68696e64 /* "hind" */ };

#define KEY "id integer NOT NULL PRIMARY KEY, "
#define SAMPLE_HEAD                                                                        \
	KEY "evsel_id bigint, machine_id bigint, thread_id bigint, comm_id bigint, "       \
	    "dso_id bigint, symbol_id bigint, sym_offset bigint, ip bigint, time bigint, " \
	    "cpu integer, to_dso_id bigint, to_symbol_id bigint, to_sym_offset bigint, "   \
	    "to_ip bigint, "
#define SAMPLE_MIDDLE "period bigint, weight bigint, transaction_ bigint, data_src bigint, "
#define SAMPLE_TAIL                                                                    \
	"branch_type integer, in_tx boolean, call_path_id bigint, insn_count bigint, " \
	"cyc_count bigint, flags integer"

/* Pieces of views. In each, `t` is the view's own table. */
#define LOOKUP(table, column, id) "(SELECT " column " FROM " table " x WHERE x.id = " id ")"
#define HEX(value) "printf('%x', " value ")"
#define TRUTH(column) "CASE t." column " WHEN 0 THEN 'False' ELSE 'True' END AS " column
#define HOST LOOKUP("machines_view", "host_or_guest", "t.machine_id") " AS host_or_guest"
#define PID_AND_TID                             \
	LOOKUP("threads", "pid", "t.thread_id") \
	" AS pid, " LOOKUP("threads", "tid", "t.thread_id") " AS tid"
#define COMMAND LOOKUP("comms", "comm", "t.comm_id") " AS command"
#define COUNTS                    \
	"insn_count, cyc_count, " \
	"CASE cyc_count WHEN 0 THEN 0.0 ELSE round(1.0 * insn_count / cyc_count, 2) END AS IPC"
#define WAKE_REASON                                                              \
	"CASE wake_reason WHEN 1 THEN 'Interrupt' WHEN 2 THEN 'Timer Deadline' " \
	"WHEN 4 THEN 'Monitored Address' WHEN 8 THEN 'HW' ELSE wake_reason END"
#define PAYLOAD_VIEW(table, columns) \
	"t.id AS id, time, cpu, " columns " FROM " table " t JOIN samples s ON s.id = t.id"
#define OF_EVENT(event, value, name) \
	"CASE e.name WHEN '" event "' THEN " LOOKUP(event, value, "t.id") " ELSE '' END AS " name

struct table_definition {
	const char *name, *columns;
	const char *view; /* what follows SELECT in NAME_view, or NULL */
};

/* clang-format off */
static const struct table_definition layouts[SQL_TABLES] = {
	[SQL_EVENTS] = { .name = "selected_events", .columns = KEY "name varchar(80)" },
	[SQL_MACHINES] = {
		"machines", KEY "pid integer, root_dir varchar(4096)",
		"id, pid, root_dir, CASE WHEN id = 0 THEN 'unknown' WHEN pid = -1 THEN 'host' "
		"ELSE 'guest' END AS host_or_guest FROM machines" },
	[SQL_THREADS] = {
		"threads", KEY "machine_id bigint, process_id bigint, pid integer, tid integer",
		"id, machine_id, " HOST ", process_id, pid, tid FROM threads t" },
	[SQL_COMMS] = {
		.name = "comms", .columns = KEY "comm varchar(16), c_thread_id bigint, c_time bigint, "
		"exec_flag boolean" },
	[SQL_COMM_THREADS] = {
		"comm_threads", KEY "comm_id bigint, thread_id bigint",
		"comm_id, " COMMAND ", thread_id, " PID_AND_TID " FROM comm_threads t" },
	[SQL_DSOS] = {
		"dsos", KEY "machine_id bigint, short_name varchar(256), long_name varchar(4096), "
		"build_id varchar(64)",
		"id, machine_id, " HOST ", short_name, long_name, build_id FROM dsos t" },
	[SQL_SYMBOLS] = {
		"symbols", KEY "dso_id bigint, sym_start bigint, sym_end bigint, binding integer, "
		"name varchar(2048)",
		"id, name, " LOOKUP("dsos", "short_name", "t.dso_id") " AS dso, "
		"dso_id, sym_start, sym_end, "
		"CASE binding WHEN 0 THEN 'local' WHEN 1 THEN 'global' ELSE 'weak' END AS binding "
		"FROM symbols t" },
	[SQL_BRANCH_TYPES] = { .name = "branch_types", .columns = KEY "name varchar(80)" },
	[SQL_SAMPLES] = {
		"samples", SAMPLE_HEAD SAMPLE_TAIL,
		"id, time, cpu, " PID_AND_TID ", " COMMAND ", "
		LOOKUP("selected_events", "name", "t.evsel_id") " AS event, "
		HEX("ip") " AS ip_hex, "
		LOOKUP("symbols", "name", "t.symbol_id") " AS symbol, sym_offset, "
		LOOKUP("dsos", "short_name", "t.dso_id") " AS dso_short_name, "
		HEX("to_ip") " AS to_ip_hex, "
		LOOKUP("symbols", "name", "t.to_symbol_id") " AS to_symbol, to_sym_offset, "
		LOOKUP("dsos", "short_name", "t.to_dso_id") " AS to_dso_short_name, "
		LOOKUP("branch_types", "name", "t.branch_type") " AS branch_type_name, "
		"in_tx, " COUNTS ", flags FROM samples t" },
	[SQL_CALL_PATHS] = {
		"call_paths", KEY "parent_id bigint, symbol_id bigint, ip bigint",
		"t.id AS id, " HEX("t.ip") " AS ip, t.symbol_id AS symbol_id, "
		"own.name AS symbol, own.dso_id AS dso_id, own.dso AS dso_short_name, "
		"t.parent_id AS parent_id, " HEX("up.ip") " AS parent_ip, "
		"up.symbol_id AS parent_symbol_id, above.name AS parent_symbol, "
		"above.dso_id AS parent_dso_id, above.dso AS parent_dso_short_name "
		"FROM call_paths t JOIN call_paths up ON up.id = t.parent_id "
		"LEFT JOIN symbols_view own ON own.id = t.symbol_id "
		"LEFT JOIN symbols_view above ON above.id = up.symbol_id" },
	[SQL_CALLS] = {
		"calls", KEY "thread_id bigint, comm_id bigint, call_path_id bigint, "
		"call_time bigint, return_time bigint, branch_count bigint, call_id bigint, "
		"return_id bigint, parent_call_path_id bigint, flags integer, parent_id bigint, "
		"insn_count bigint, cyc_count bigint",
		"t.id AS id, thread_id, " PID_AND_TID ", " COMMAND ", call_path_id, "
		HEX("ip") " AS ip, symbol_id, "
		LOOKUP("symbols", "name", "path.symbol_id") " AS symbol, "
		"call_time, return_time, return_time - call_time AS elapsed_time, branch_count, "
		COUNTS ", call_id, return_id, "
		"CASE flags WHEN 0 THEN '' WHEN 1 THEN 'no call' WHEN 2 THEN 'no return' "
		"WHEN 3 THEN 'no call/return' WHEN 6 THEN 'jump' ELSE flags END AS flags, "
		"parent_call_path_id, t.parent_id AS parent_id "
		"FROM calls t JOIN call_paths path ON path.id = t.call_path_id" },
	[SQL_PTWRITE] = {
		"ptwrite", KEY "payload bigint, exact_ip integer",
		PAYLOAD_VIEW("ptwrite", HEX("payload") " AS payload_hex, " TRUTH("exact_ip")) },
	[SQL_CBR] = {
		"cbr", KEY "cbr integer, mhz integer, percent integer",
		PAYLOAD_VIEW("cbr", "cbr, mhz, percent") },
	[SQL_MWAIT] = {
		"mwait", KEY "hints integer, extensions integer",
		PAYLOAD_VIEW("mwait", HEX("hints") " AS hints_hex, "
				      HEX("extensions") " AS extensions_hex") },
	[SQL_PWRE] = {
		"pwre", KEY "cstate integer, subcstate integer, hw integer",
		PAYLOAD_VIEW("pwre", "cstate, subcstate, " TRUTH("hw")) },
	[SQL_EXSTOP] = {
		"exstop", KEY "exact_ip integer",
		PAYLOAD_VIEW("exstop", TRUTH("exact_ip")) },
	[SQL_PWRX] = {
		"pwrx", KEY "deepest_cstate integer, last_cstate integer, wake_reason integer",
		PAYLOAD_VIEW("pwrx", "deepest_cstate, last_cstate, " WAKE_REASON " AS wake_reason") },
	[SQL_SWITCHES] = {
		"context_switches", KEY "machine_id bigint, time bigint, cpu integer, "
		"thread_out_id bigint, comm_out_id bigint, thread_in_id bigint, comm_in_id bigint, "
		"flags integer",
		"t.id AS id, t.machine_id AS machine_id, time, cpu, "
		"going.pid AS pid_out, going.tid AS tid_out, "
		LOOKUP("comms", "comm", "t.comm_out_id") " AS comm_out, "
		"coming.pid AS pid_in, coming.tid AS tid_in, "
		LOOKUP("comms", "comm", "t.comm_in_id") " AS comm_in, "
		"CASE flags WHEN 0 THEN 'in' WHEN 1 THEN 'out' WHEN 3 THEN 'out preempt' "
		"ELSE flags END AS flags FROM context_switches t "
		"JOIN threads going ON going.id = t.thread_out_id "
		"JOIN threads coming ON coming.id = t.thread_in_id" },
};

static const char power_view[] =
	"t.id AS id, time, cpu, e.name AS event, "
	OF_EVENT("cbr", "cbr", "cbr") ", "
	OF_EVENT("cbr", "mhz", "mhz") ", "
	OF_EVENT("cbr", "percent", "percent") ", "
	OF_EVENT("mwait", HEX("hints"), "hints_hex") ", "
	OF_EVENT("mwait", HEX("extensions"), "extensions_hex") ", "
	OF_EVENT("pwre", "cstate", "cstate") ", "
	OF_EVENT("pwre", "subcstate", "subcstate") ", "
	OF_EVENT("pwre", "hw", "hw") ", "
	OF_EVENT("exstop", "exact_ip", "exact_ip") ", "
	OF_EVENT("pwrx", "deepest_cstate", "deepest_cstate") ", "
	OF_EVENT("pwrx", "last_cstate", "last_cstate") ", "
	OF_EVENT("pwrx", WAKE_REASON, "wake_reason") " "
	"FROM samples t JOIN selected_events e ON e.id = t.evsel_id "
	"WHERE e.name IN ('cbr', 'mwait', 'pwre', 'exstop', 'pwrx')";
/* clang-format on */

static void add_branch_type(struct database *database, unsigned flags, const char *before,
			    const char *name, const char *after)
{
	char text[64];
	snprintf(text, sizeof(text), "%s%s%s", before, name, after);
	database_add_row(database, SQL_BRANCH_TYPES,
			 (struct datum[]){ datum_number(flags), datum_string(text) });
}

static void add_branch_types(struct database *database)
{
	enum { CALL = BRANCH_TAKEN | BRANCH_CALL, RETURN = BRANCH_TAKEN | BRANCH_RETURN };
	static const struct {
		unsigned flags;
		const char *name;
	} types[] = {
		{ 0, "no branch" },
		{ CALL, "call" },
		{ RETURN, "return" },
		{ BRANCH_TAKEN | BRANCH_CONDITIONAL, "conditional jump" },
		{ CALL | BRANCH_SYSCALL, "system call" },
		{ RETURN | BRANCH_SYSCALL, "return from system call" },
		{ BRANCH_TAKEN | BRANCH_ASYNC, "asynchronous branch" },
		{ CALL | BRANCH_INTERRUPT, "software interrupt" },
		{ RETURN | BRANCH_INTERRUPT, "return from interrupt" },
		{ CALL | BRANCH_ASYNC | BRANCH_INTERRUPT, "hardware interrupt" },
		{ BRANCH_TAKEN | BRANCH_TX_ABORT, "transaction abort" },
		{ CALL | BRANCH_VM_ENTRY, "vm entry" },
		{ CALL | BRANCH_VM_EXIT, "vm exit" },
	};

	add_branch_type(database, BRANCH_TAKEN, "", "unconditional jump", "");
	add_branch_type(database, BRANCH_TAKEN | BRANCH_TRACE_BEGIN, "", "trace begin", "");
	add_branch_type(database, BRANCH_TAKEN | BRANCH_TRACE_END, "", "trace end", "");
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		unsigned flags = types[i].flags;
		add_branch_type(database, flags, "", types[i].name, "");
		add_branch_type(database, flags | BRANCH_TRACE_BEGIN, "trace begin / ",
				types[i].name, "");
		add_branch_type(database, flags | BRANCH_TRACE_END, "", types[i].name,
				" / trace end");
	}
}

void schema_create(struct database *database, bool with_calls)
{
	static const uint64_t zeros[SQL_MOST_COLUMNS];

	database_run(database, "PRAGMA application_id = %d; PRAGMA user_version = %d",
		     APPLICATION_ID, FORMAT_VERSION);
	for (unsigned table = 0; table < SQL_TABLES; table++)
		if (with_calls || table != SQL_CALLS)
			database_create(database, table, layouts[table].name,
					!with_calls && table == SQL_SAMPLES
						? SAMPLE_HEAD SAMPLE_MIDDLE SAMPLE_TAIL
						: layouts[table].columns);

	database_run(database, "INSERT INTO selected_events VALUES (0, 'unknown');"
			       "INSERT INTO machines VALUES (0, 0, 'unknown'), (1, -1, '');"
			       "INSERT INTO threads VALUES (0, 0, 0, -1, -1);"
			       "INSERT INTO comms VALUES (0, 'unknown', 0, 0, 0);"
			       "INSERT INTO dsos VALUES (0, 0, 'unknown', 'unknown', '');"
			       "INSERT INTO symbols VALUES (0, 0, 0, 0, 0, 'unknown')");
	database_add_numbers(database, SQL_SAMPLES, zeros);
	database_add_numbers(database, SQL_CALL_PATHS, zeros);
	if (with_calls)
		database_add_numbers(database, SQL_CALLS, zeros);
	add_branch_types(database);
}

void schema_add_recording(struct database *database, uint64_t machine, const char *host,
			  const char *id, const char *path)
{
	enum { SQL_RECORDINGS = SQL_TABLES };

	if (machine == 1)
		database_create(database, SQL_RECORDINGS, "recordings",
				KEY "host varchar(256), recording varchar(16), path varchar(4096)");
	else
		database_add_row(database, SQL_MACHINES,
				 (struct datum[]){ datum_number(machine), datum_number(-1),
						   datum_string("") });
	database_add_row(database, SQL_RECORDINGS,
			 (struct datum[]){ datum_number(machine), datum_text(host), datum_text(id),
					   datum_text(path) });
}

static bool has_power_events(const struct database *database)
{
	for (unsigned table = SQL_MWAIT; table <= SQL_PWRX; table++)
		if (database_has_rows(database, table))
			return true;
	return false;
}

/* perf's viewer offers its reports by which tables there are. */
static bool stays(const struct database *database, unsigned table)
{
	return (table < SQL_PTWRITE && table != SQL_CALLS) || database_has_rows(database, table) ||
	       (table >= SQL_CBR && table <= SQL_PWRX && has_power_events(database));
}

void schema_complete(struct database *database, bool with_calls)
{
	for (unsigned table = 0; table < SQL_TABLES; table++) {
		const struct table_definition *layout = &layouts[table];
		if (!stays(database, table))
			database_run(database, "DROP TABLE IF EXISTS %s", layout->name);
		else if (layout->view)
			database_run(database, "CREATE VIEW %s_view AS SELECT %s", layout->name,
				     layout->view);
	}
	if (has_power_events(database))
		database_run(database, "CREATE VIEW power_events_view AS SELECT %s", power_view);
	if (with_calls)
		database_run(
			database,
			"CREATE INDEX pcpid_idx ON calls (parent_call_path_id);"
			"CREATE INDEX pid_idx ON calls (parent_id);"
			"ALTER TABLE comms ADD has_calls boolean;"
			"UPDATE comms SET has_calls = 1 WHERE id IN (SELECT comm_id FROM calls)");
}
