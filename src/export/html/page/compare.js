// The tab that sets a slow call beside a typical one of its function.

/** Past this, the shorter call would be too small to read. */
const MOST_RATIO_FOR_ONE_SCALE = 6;

/** One of the two. Its times count from its entry, and its rows from its own depth. */
class SingleCallChart {
	/**
	 * @param {App} app
	 * @param {HTMLElement} figure
	 * @param {(chart: Chart<TimeBox>) => void} onZoom
	 */
	constructor(app, figure, onZoom) {
		this.app = app;
		this.caption = find("figcaption", figure);
		/** @type {Call | null} */
		this.call = null;
		/** @type {LaneBoxes | undefined} */
		this.boxes = undefined;
		this.task = new Latest();
		/** @type {Chart<TimeBox>} */
		this.chart = new Chart(find(".chart", figure), find("#compare .detail"), {
			...timelineLook(app),
			rowAt: row => callRow(this.boxes, row + (this.call ? this.call.depth : 0)),
			onZoom: () => onZoom(this.chart),
		});
	}

	/**
	 * @param {string} title
	 * @param {Call} call
	 * @param {number} extent
	 */
	show(title, call, extent) {
		const { app } = this, facts = `${title}: ${app.clock.show(latencyOf(call))}`;
		[this.call, this.boxes] = [call, undefined];
		append(emptied(this.caption), "b", facts);
		append(this.caption, "span", app.clock.counts ? "" : counted(call.instructions, "instruction"));
		appendButton(this.caption, "Show on the timeline", () => app.goToCall(call, { tab: "" }));
		this.chart.resize(1, extent);
		this.setView({ start: 0, length: extent });
	}

	/** @param {Span} view */
	setView(view) {
		const MOST_ROWS = 200, { call, chart } = this;
		if (!call)
			return;
		chart.setView(view);
		const start = call.start + Math.min(chart.start, call.length);
		const query = {
			start, length: Math.min(chart.length, call.start + call.length - start), lanes: [call.lane],
			resolution: resolutionFor(chart.length, chart.frame.clientWidth),
			depths: [call.depth, call.depth + MOST_ROWS],
		};
		this.task.run(null, signal => this.app.source.boxes(query, signal), boxes => this.take(call, boxes));
	}

	/**
	 * @param {Call} call
	 * @param {Boxes} boxes
	 */
	take(call, boxes) {
		const lane = boxes.lanes.findIndex(([tid, cpu]) => laneKey(tid, cpu) === call.lane);
		/** @type {(row: number[]) => boolean} */
		const isInside = ([own, start, length, depth]) => own === lane && depth > call.depth &&
			start + length >= call.start && start <= call.start + call.length;
		/** @type {(row: number[]) => number[]} */
		const moved = ([own, start, length, ...rest]) => {
			const first = Math.max(start - call.start, 0);
			return [own, first, Math.min(start + length - call.start, call.length) - first, ...rest];
		};
		const calls = boxes.calls.filter(row => isInside(row) && row[5] > call.id &&
			(row[1] < call.start + call.length || !row[2])).map(moved);
		const short = boxes.short_calls.filter(isInside).map(moved);

		this.boxes = sortIntoLanes({ ...boxes, calls, short_calls: short, gaps: [], pauses: [] }).get(call.lane) ||
			emptyLane();
		this.boxes.calls.set(call.depth, [{ type: "call", key: call.id, start: 0, length: call.length, call }]);
		const deepest = calls.concat(short).reduce((most, row) => Math.max(most, row[3]), call.depth);
		this.chart.resize(deepest - call.depth + 1, this.chart.extent);
	}
}

class CompareView {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		this.task = new Latest();
		/** @type {SingleCallChart[]} */
		this.sides = ["#slow", "#typical"].map(id =>
			new SingleCallChart(app, find(id), ({ start, length, extent }) => this.sides
				.filter(side => side.chart.extent === extent).forEach(side => side.setView({ start, length }))));
		/** @type {Table<Difference>} */
		this.table = new Table(find("#compare .scroller"));
	}

	/**
	 * The selected call or else the slowest, and the first that is as long as the median.
	 * @param {Named} named
	 * @param {AbortSignal} signal
	 */
	async load(named, signal) {
		const { source, whole, call } = this.app, details = await source.details(named, WHOLE, signal);
		const func = details.func || whole.functions.find(other => isSameFunction(other, named));
		const slow = call || details.slowest[0];
		const median = func ? func.latency[0] : 0;
		const bin = [Math.floor(median * 0.97), Math.ceil(median * 1.03)];
		const typical = slow && await source.findCall({ named, bin, start: -1, id: 0, backwards: false }, signal);
		const { server } = source;
		const differences = slow && typical && server ? await server.differences(slow, typical, signal) : [];
		return { slow, typical, differences };
	}

	/** @param {Difference[]} rows */
	showDifferences(rows) {
		const { app } = this;
		this.table.scroller.hidden = !rows.length;
		this.table.show([
			nameColumn("where it took longer", rows, row => app.pickFunction(row)),
			{ title: "longer by", number: row => row.slow.total - row.typical.total, show: duration,
				whole: rows.length ? rows[0].slow.total - rows[0].typical.total : 0 },
			{ title: "calls", number: row => row.slow.calls },
			{ title: "typical calls", number: row => row.typical.calls },
			{ title: "self time", number: row => row.slow.self, show: duration },
			{ title: "typical self time", number: row => row.typical.self, show: duration },
		], rows);
	}

	update() {
		const { named, state, edition, source } = this.app;
		if (find("#compare").hidden || !named || (state.call && !this.app.call)) {
			this.task.stopWaiting();
			return;
		}
		const inputs = [edition, named, state.call];
		this.task.run(inputs, signal => this.load(named, signal), ({ slow, typical, differences }) => {
			find("#compare .pair").hidden = !slow || !typical;
			find("#compare .note").textContent = slow && typical ? "" : source.server
				? "No whole call of it is as long as its median."
				: `The page has no typical call of it, since those are too short; ${this.app.whereAllCallsAre}.`;
			this.showDifferences(differences);
			if (slow && typical) {
				const longest = Math.max(slow.length, typical.length);
				const isShared = longest <= MOST_RATIO_FOR_ONE_SCALE * Math.min(slow.length, typical.length);
				find("#compare .detail").dataset.hint =
					isShared ? "Both have one scale, and zoom together." : "Each has a scale of its own.";
				this.sides[0].show(state.call ? "This call" : "The slowest call", slow,
					isShared ? longest : slow.length);
				this.sides[1].show("A typical call", typical, isShared ? longest : typical.length);
			}
		});
	}
}
