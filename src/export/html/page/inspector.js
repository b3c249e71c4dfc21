// The panel about one function: its latency, its slowest calls, its callers and its callees.

class Inspector {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		this.panel = find("#inspector");
		this.task = new Latest(message => this.showDetails({ callers: [], callees: [], slowest: [], note: message }));
		/** @type {unknown[]} */
		this.shown = [];
		/** @type {Call[]} */
		this.slowest = [];
		/** @type {Table<Neighbour>[]} */
		this.neighbours = ["#callers", "#callees"].map(id => new Table(find(id)));

		find("#close").addEventListener("click", () => app.pickFunction(null));
		find("#previous").addEventListener("click", () => app.stepToCall(true));
		find("#next").addEventListener("click", () => app.stepToCall(false));
		find("#any-length").addEventListener("click", () => app.change({ bin: "" }));
	}

	/** @param {number} step Among the slowest calls. */
	stepToSlowCall(step) {
		const { call } = this.app, at = this.slowest.findIndex(({ id }) => call && id === call.id);
		const next = this.slowest[at < 0 ? 0 : at + step];
		if (next)
			this.app.goToCall(next, { bin: "" });
	}

	/**
	 * @param {Named} named
	 * @param {Func | undefined} func
	 */
	showFunction(named, func) {
		const { app } = this, { profile, measures } = app;
		/** @type {string[][]} */
		const facts = [];

		fillName(emptied(find("h2", this.panel)), named);
		find(".file", this.panel).textContent = named.dso;
		find(".file", this.panel).style.setProperty("--swatch", colourOf(named));
		find(".full-name", this.panel).textContent = shortName(named) === named.name ? "" : named.name;
		if (func && profile.event === null)
			facts.push(["calls", grouped(func.calls)]);
		if (func && func.latency[2])
			facts.push(...["p50", "p99", "max"].map((title, i) => [title, duration(func.latency[i])]));
		for (const [i, { name }] of func ? measures.entries() : []) {
			const short = name === "instructions" ? "instr." : name;
			facts.push(...["self", "total"].map(part => [`${part} ${short}`,
				percent(/** @type {Func} */ (func)[part === "self" ? "self" : "total"][i], profile.total[i])]));
		}
		appendFacts(emptied(find("dl", this.panel)), func ? facts : [["", "It is not in this profile."]]);
		if (func && func.latency[2])
			fillHistogram(emptied(find("figure", this.panel)), func.bins, bin => app.stepToCall(false, bin));
		find("figure", this.panel).hidden = !func || !func.latency[2];
	}

	/** @param {FunctionDetails} details */
	showDetails({ callers, callees, slowest, note }) {
		const { app } = this, { clock, measure, measures, profile } = app, list = emptied(find("#slowest"));
		const { name, show } = measures[measure];

		this.slowest = slowest;
		for (const call of slowest) {
			const button = appendButton(list, "", () => app.goToCall(call, { bin: "" }));
			button.dataset.id = String(call.id);
			button.title = `Thread ${call.lane}, at ${clock.show(call.start, 6)}`;
			button.textContent = clock.counts ? grouped(call.length) : duration(latencyOf(call));
		}
		[callers, callees].forEach((rows, i) => {
			/** @type {Column<Neighbour>[]} */
			const columns = [nameColumn(["callers", "callees"][i], rows, row => app.pickFunction(row))];
			if (profile.event === null)
				columns.push({ title: "calls", number: row => row.calls });
			const whole = rows.reduce((sum, row) => sum + row.total[measure], 0);
			columns.push({ title: name, number: row => row.total[measure], show, whole });
			this.neighbours[i].show(columns, rows, name);
			this.neighbours[i].scroller.hidden = !rows.length;
		});
		find(".note", this.panel).textContent = note;
		this.showCall();
	}

	showCall() {
		const { call, state, clock, summary } = this.app, length = call ? latencyOf(call) : -1;

		find("#calls").hidden = !summary.traced || state.dso === "[hindtrace]";
		find("#any-length").hidden = !state.bin;
		find("#any-length").textContent =
			`${state.bin.split(",").map(end => duration(Number(end))).join(" to ")} \u00d7`;
		find("#chosen").textContent = call ? `${clock.show(length)} at ${clock.show(call.start, 6)}` : "";
		for (const button of this.panel.querySelectorAll("button")) {
			const [least, most] = (button.dataset.bin || "").split(",").map(Number);
			if (button.dataset.bin || button.dataset.id)
				button.setAttribute("aria-pressed",
					String(Boolean(call) &&
						(button.dataset.id === String(call && call.id) || (length >= least && length <= most))));
		}
	}

	update() {
		const { named, profile, profileScope, measure, source, edition } = this.app;
		this.panel.hidden = !named;
		if (!named) {
			this.task.cancel();
			this.shown = [];
			return;
		}
		const listed = () => profile.functions.find(func => isSameFunction(func, named));
		const now = [functionKey(named), profile, measure, palette.card];
		if (now.some((part, i) => part !== this.shown[i])) {
			this.shown = now;
			this.showFunction(named, listed());
			this.showDetails({ callers: [], callees: [], slowest: [], note: "" });
			this.task.cancel();
		}
		this.task.run([edition, named], signal => source.details(named, profileScope, signal), details => {
			if (details.func && !listed())
				this.showFunction(named, details.func);
			this.showDetails(details);
		});
		this.showCall();
	}
}
