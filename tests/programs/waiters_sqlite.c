/* Requests share one connection to SQLite with a thread whose query lacks an index. SQLite holds
 * the connection's mutex for as long as a step takes, so one request is slow. */
#define _GNU_SOURCE
#include <sqlite3.h>

#include "waiters.h"

static sqlite3 *database;
static pthread_t client;
static _Atomic int client_tid;
static double work;

static void execute(const char *sql)
{
	int status = sqlite3_exec(database, sql, NULL, NULL, NULL);
	if (status != SQLITE_OK && status != SQLITE_INTERRUPT)
		abort();
}

static APART void handle_request(void)
{
	execute("select total from orders where id = 7");
}

static void *run_client(void *unused)
{
	pthread_setname_np(pthread_self(), "client");
	client_tid = gettid();
	for (int i = 0; i < 20; i++)
		handle_request();
	return unused;
}

/* The first request comes during the query, which ends once that has waited for a while. */
static int on_progress(void *unused)
{
	(void)unused;
	if (!client_tid) {
		pthread_create(&client, NULL, run_client, NULL);
		await_blocked(&client_tid, sqlite3_db_mutex(database), sizeof(pthread_mutex_t));
		work = begin_work();
	}
	return gettid() != client_tid && is_done(work);
}

static APART void find_duplicate_orders(void)
{
	execute("select count(*) from orders a, orders b, orders c where a.total + b.total = c.total + 0");
}

int main(void)
{
	sqlite3_open_v2(":memory:", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_FULLMUTEX, NULL);
	execute("create table orders (id integer primary key, total);"
		"with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000) "
		"insert into orders select i, i * 7 from n");
	sqlite3_progress_handler(database, 20000, on_progress, NULL);
	find_duplicate_orders();
	pthread_join(client, NULL);
	return sqlite3_close(database);
}
