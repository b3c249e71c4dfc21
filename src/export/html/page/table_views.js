// The tabs that are tables: functions, a server's tables of branches and memory, and health.

class FunctionsView {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		/** @type {Table<Func>} */
		this.table = new Table(find("#functions .scroller"));
		/** @type {unknown[]} */
		this.shown = [];
	}

	/** @param {Func[]} rows */
	columnsFor(rows) {
		const { app } = this, { profile, measures } = app, isTrace = profile.event === null;
		/** @type {Column<Func>[]} */
		const columns = [nameColumn("function", rows, func => app.pickFunction(func)),
			{ title: "file", text: func => func.dso }];

		if (isTrace)
			columns.push({ title: "calls", number: func => func.calls });
		measures.forEach(({ name, show }, i) => columns.push(
			{ title: `self ${name}`, number: func => func.self[i], show, whole: profile.total[i] },
			{ title: `total ${name}`, number: func => func.total[i], show, whole: profile.total[i] }));
		if (isTrace && profile.functions.some(func => func.latency[2])) {
			["p50", "p99", "max"].forEach((title, i) =>
				columns.push({ title, number: func => func.latency[i], show: duration }));
			columns.push({ title: "latency", fill: (cell, func) => appendSmallHistogram(cell, func.bins) });
		}
		return columns;
	}

	update() {
		const { profile, measure, measures, state, search: { matcher } } = this.app;
		const now = [profile, measure, state.search];
		if (find("#functions").hidden || now.every((part, i) => part === this.shown[i]))
			return;
		const rows = matcher ? profile.functions.filter(matcher) : profile.functions;
		const missing = profile.function_count - profile.functions.length;

		this.shown = now;
		this.table.show(this.columnsFor(rows), rows, `self ${measures[measure].name}`);
		find("#functions .note").textContent =
			`${counted(rows.length, "function")}.${missing ? ` The smallest ${grouped(missing)} are left out.` : ""}`;
	}
}

/** Shows the rows of `report --branches` or `report --mem`, whatever columns they have. */
class ReportView {
	/**
	 * @param {App} app
	 * @param {string} name Of its tab, and of the server's table.
	 * @param {string} weight The column that gets bars.
	 */
	constructor(app, name, weight) {
		this.app = app;
		this.name = name;
		this.weight = weight;
		this.section = find(`#${name}`);
		/** @type {Table<TableRow>} */
		this.table = new Table(find(".scroller", this.section));
		/** @type {TableRow[]} */
		this.rows = [];
		this.query = "";
		this.task = new Latest();
		const choice = this.choice = /** @type {HTMLSelectElement | null} */ (find("select", this.section));
		if (choice)
			choice.addEventListener("change", () => app.change({ rows: choice.value }));
	}

	show() {
		const { matcher } = this.app.search;
		const keys = Object.keys(this.rows[0] || {}).filter(key =>
			!key.endsWith("_offset") && this.rows.some(row => row[key] !== null));
		const whole = this.rows.reduce((sum, row) => sum + Number(row[this.weight]), 0);
		/** @type {Column<TableRow>[]} */
		const columns = keys.map(key => {
			const title = key.replace(/_/g, " ");
			if (this.rows.some(row => typeof row[key] === "string"))
				return { title, text: row => String(row[key] || "") };
			const bars = key === this.weight ? { whole } : {};
			return { title, number: row => Number(row[key]), show: GROUPING.format, ...bars };
		});
		const rows = this.rows.filter(row =>
			!matcher || keys.some(key => matcher({ name: String(row[key] || ""), dso: "" })));

		this.query = this.app.state.search;
		this.table.show(columns, rows);
	}

	update() {
		const { scope, source: { server }, state } = this.app;
		const value = this.choice && state.rows ? `${this.name}:${state.rows}` : this.name;
		if (this.choice)
			this.choice.value = state.rows;
		if (this.section.hidden || !server) {
			this.task.stopWaiting();
			return;
		}
		if (this.query !== state.search)
			this.show();
		this.task.run([value, scope], signal => server.table(value, scope, signal), ({ rows, limit }) => {
			this.rows = rows;
			find(".note", this.section).textContent =
				rows.length < limit ? "" : `These are the first ${counted(limit, "row")}; hindtrace report has all.`;
			this.show();
		});
	}
}

class HealthView {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		/** @type {Table<Thread>} */
		this.table = new Table(find("#health .scroller"));
	}

	reload() {
		const { app } = this, { health, threads = [], clock, traced } = app.summary;
		const lines =
			[health.damage, health.text.trim() || (traced && !health.gaps ? "No trace is missing here." : "")];

		if (clock === "virtual")
			lines.push("The program was emulated, so time follows its instructions, not a real processor.");
		for (const [dso, reason] of app.whole.unnamed)
			lines.push(`Code in ${dso} has no name: ${reason}.`);
		find("#health pre").textContent = lines.filter(Boolean).join("\n");
		find("#health .scroller").hidden = !traced;
		this.table.show([
			{ title: "thread", text: threadName, fill: (cell, thread) => {
				cell.classList.add("wide");
				appendButton(cell, threadName(thread), () => app.change({ thread: laneKey(thread.tid, thread.cpu) }));
			} },
			{ title: "process", number: thread => thread.pid, show: String },
			{ title: "gaps", number: thread => thread.gaps },
			{ title: "time in gaps", number: thread => thread.gap_time, show: duration },
		], threadsInOrder(threads), "gaps");
	}

	update() {
		// Nothing here depends on the state.
	}
}
