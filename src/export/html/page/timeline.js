// The timeline. It asks its source only for the threads, depths and times that are in view.

/** Rows of each thread while several are shown, and beside one that is open. */
const CLOSED_DEPTH = 7, DEPTH_BESIDE_OPEN = 2;
/** What is loaded past the edges of the view. */
const MARGIN_SHARE = 0.2, MARGIN_ROWS = 60;

class TimelineView {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		/** @type {Lane[]} */
		this.lanes = [];
		/** @type {Map<string, LaneBoxes>} */
		this.boxes = new Map();
		/** @type {WindowQuery | null} */
		this.loaded = null;
		/** @type {WindowQuery | null} */
		this.asked = null;
		this.task = new Latest();
		this.layout = this.view = "?";
		this.open = "";
		/** @type {Call | null} */
		this.call = null;
		/** @type {Chart<TimeBox>} */
		this.chart = new Chart(find("#threads"), find("#timeline .detail"), {
			...timelineLook(app),
			rowAt: row => this.rowAt(row),
			overlay: pen => this.paintOver(pen),
			onScroll: () => this.load(),
			onZoom: box => this.noteZoom(Boolean(box)),
			onSelect: box => this.noteSelection(box),
			onRange: range => this.chooseRange(range),
			onTitle: row => app.change({ open: this.open === this.laneAt(row).key ? "none" : this.laneAt(row).key }),
		});
		this.bar = new TimelineBar(app, this);
		this.minimap = new Minimap(app, this.chart);
		this.steps = new StepsView(app, this);
	}

	/** @param {boolean} isStep */
	noteZoom(isStep) {
		const { start, length, extent } = this.chart;
		this.view = length < extent ? this.app.clock.format({ start, length }) : "";
		this.app.change({ view: this.view }, isStep || !this.view ? "" : "view");
		this.update();
	}

	/** @param {TimeBox | null} box */
	noteSelection(box) {
		this.call = box && box.type === "call" ? box.call : null;
		if (this.call)
			this.app.pickCall(this.call);
		else
			this.app.change({ call: "" }, "pick");
	}

	/**
	 * Where it can have no profile, the view goes there.
	 * @param {Span} range
	 */
	chooseRange(range) {
		this.chart.range = null;
		if (this.app.hasScopes)
			this.app.change({ range: this.app.clock.format(range) });
		else
			this.chart.zoom(range);
		this.update();
	}

	reload() {
		[this.boxes, this.loaded, this.layout, this.view, this.call] = [new Map(), null, "?", "?", null];
		this.task.cancel();
		find("#timeline").hidden = find("#divider").hidden = !(this.app.summary.threads || []).length;
		this.bar.reload();
		this.minimap.reload();
	}

	layOut() {
		const { summary, state, extent } = this.app;
		const threads = threadsInOrder(summary.threads || []);
		const chosen = threads.filter(({ tid, cpu }) => laneKey(tid, cpu) === state.thread);
		const shown = chosen.length ? chosen : threads;
		const calls = threads.reduce((sum, thread) => sum + thread.calls, 0);
		const main = threads.find(thread => thread.calls > 0.9 * calls);
		let top = 0;

		// Until the user says otherwise, a thread that made nearly all the calls is open.
		this.open = state.open || (main ? laneKey(main.tid, main.cpu) : "none");
		const closedDepth = this.open === "none" ? CLOSED_DEPTH : DEPTH_BESIDE_OPEN;
		this.lanes = shown.map(thread => {
			const key = laneKey(thread.tid, thread.cpu), isOpen = shown.length === 1 || key === this.open;
			const hasStops = summary.pauses || summary.waits || thread.gaps > 0 || summary.health.gaps > 0;
			const firstCall = top + 1 + Number(Boolean(hasStops)) + Number(Boolean(summary.marks));
			const lane = { key, thread, top, firstCall, depth: Math.min(thread.depth, isOpen ? 1e6 : closedDepth) };
			top = firstCall + lane.depth;
			return lane;
		});
		this.chart.resize(top, extent);
		find("#timeline").style.setProperty("--rows", `${top * ROW_HEIGHT}px`);
	}

	/** @param {number} row */
	laneAt(row) {
		let low = 0;
		for (let high = this.lanes.length - 1; low < high;) {
			const middle = (low + high + 1) >> 1;
			[low, high] = this.lanes[middle].top <= row ? [middle, high] : [low, middle - 1];
		}
		return this.lanes[low];
	}

	/**
	 * @param {number} row
	 * @returns {Row<TimeBox>}
	 */
	rowAt(row) {
		const { key, thread, top, firstCall, depth } = this.laneAt(row), boxes = this.boxes.get(key);
		if (row >= firstCall)
			return callRow(boxes, row - firstCall);
		if (row > top && !boxes)
			return { boxes: [] };
		if (row > top && boxes && this.app.summary.marks && row === firstCall - 1)
			return { boxes: boxes.marks };
		if (row > top && boxes)
			return boxes.waits.length ? { boxes: boxes.waits, backdrop: boxes.stops } : { boxes: boxes.stops };

		const hidden = thread.depth - depth, opens = this.lanes.length > 1 && (hidden > 0 || key === this.open);
		const loss = thread.gaps ? counted(thread.gaps, "gap") : "";
		const facts = [threadName(thread), thread.gap_time ? `${loss} of ${duration(thread.gap_time)}` : loss,
			hidden ? `click for ${counted(hidden, "deeper level")}` : ""];
		const arrow = hidden ? "\u25b8 " : "\u25be ";
		return { boxes: [], title: (opens ? arrow : "") + facts.filter(Boolean).join(" \u00b7 ") };
	}

	/** @param {number} margin In rows. */
	lanesInView(margin) {
		const { chart } = this, first = chart.rowAt(0) - margin, last = chart.rowAt(chart.frame.clientHeight) + margin;
		const lanes = this.lanes.filter(lane => lane.top <= last && lane.firstCall + lane.depth > first);
		const depths = [Math.min(...lanes.map(lane => Math.max(first - lane.firstCall, 0))),
			Math.max(...lanes.map(lane => clamp(last - lane.firstCall, 0, lane.depth)))];
		return { lanes, depths };
	}

	/**
	 * @param {number} margin From 0 to 1.
	 * @returns {WindowQuery}
	 */
	query(margin) {
		const { start, length, extent, frame } = this.chart, { lanes, depths } = this.lanesInView(margin * MARGIN_ROWS);
		const first = Math.max(start - margin * MARGIN_SHARE * length, 0);
		const last = Math.min(start + (1 + margin * MARGIN_SHARE) * length, extent);
		const resolution = resolutionFor(length, frame.clientWidth);
		return { start: first, length: last - first, resolution, lanes: lanes.map(({ key }) => key), depths };
	}

	load() {
		const needed = this.query(0), { loaded, asked, task } = this, { source } = this.app;
		if (!needed.lanes.length || !this.chart.frame.clientWidth)
			return;
		if (loaded && loaded.resolution === needed.resolution && covers(loaded, needed)) {
			task.cancel();
			return;
		}
		// During a drag, an answer that will still be of use is waited for. Else none would ever come.
		if (task.isRunning && asked && isOfUse(asked, needed))
			return;
		const query = this.asked = this.query(1);
		task.run(null, signal => source.boxes(query, signal), boxes => {
			[this.boxes, this.loaded] = [sortIntoLanes(boxes), query];
			this.bar.showNote(boxes, query);
			this.chart.draw();
			this.steps.update();
			this.load();
		});
	}

	/** @param {CanvasRenderingContext2D} pen */
	paintOver(pen) {
		const { chart, loaded } = this, { clientWidth, clientHeight } = chart.frame;
		/** @type {(span: Span, top: number, height: number) => void} */
		const shade = ({ start, length }, top, height) => {
			const [left, right] = [start, start + length].map(at => clamp(chart.xOf(at), -2, clientWidth));
			pen.fillRect(left, top, Math.max(right - left, 1), height);
		};
		const { lanes } = this.lanesInView(0);

		for (const lane of lanes) {
			const { stops, waits } = this.boxes.get(lane.key) || emptyLane();
			pen.globalAlpha = 0.3;
			pen.fillStyle = palette.gap;
			for (const gap of stops.filter(({ type }) => type === "gap"))
				shade(gap, chart.yOf(lane.firstCall), lane.depth * ROW_HEIGHT);
			pen.globalAlpha = 1;
			for (const wait of waits)
				this.paintWakeUp(pen, lane, wait);
		}
		// What has not come yet must not pass for a time in which nothing ran.
		pen.fillStyle = palette.band;
		if (loaded && loaded.start > chart.start)
			shade({ start: 0, length: loaded.start }, 0, clientHeight);
		if (loaded && loaded.start + loaded.length < chart.start + chart.length - 1)
			shade({ start: loaded.start + loaded.length, length: chart.extent }, 0, clientHeight);
	}

	/**
	 * An arrow from the thread that ended a wait.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Lane} lane
	 * @param {TimeBox} wait
	 */
	paintWakeUp(pen, lane, wait) {
		const LEAST_PIXELS = 6, { chart } = this, x = chart.xOf(wait.start + wait.length);
		if (wait.type !== "wait" || x - chart.xOf(wait.start) < LEAST_PIXELS || x < 0 || x > chart.frame.clientWidth)
			return;
		const waker = this.lanes.find(({ key }) => key === wait.waker);
		if (!waker)
			return;
		const [fromY, y] = [waker, lane].map(({ top }) => chart.yOf(top + 1) + ROW_HEIGHT / 2);
		const fromX = Math.max(chart.xOf(wait.woken || 0), -1e5), angle = Math.atan2(y - fromY, x - fromX);

		pen.strokeStyle = pen.fillStyle = palette.accent;
		pen.lineWidth = 1.5;
		pen.stroke(new Path2D(`M${fromX} ${fromY} L${x} ${y}`));
		pen.fillRect(fromX - 2, fromY - 2, 4, 4);
		const [one, other] = [-0.4, 0.4].map(turn =>
			`L${x - 9 * Math.cos(angle + turn)} ${y - 9 * Math.sin(angle + turn)}`);
		pen.fill(new Path2D(`M${x} ${y} ${one} ${other}`));
	}

	/** @param {boolean} scrolls */
	showCall(scrolls) {
		const { call } = this.app, lane = call && this.lanes.find(({ key }) => key === call.lane);
		this.call = call;
		if (!call || !lane || call.depth >= lane.depth) {
			this.chart.setSelected(null);
			return;
		}
		const row = lane.firstCall + call.depth, { start, length } = call;
		this.chart.setSelected({ row, box: { type: "call", key: call.id, start, length, call } });
		if (scrolls)
			this.chart.scrollToRow(row, Math.floor(this.chart.frame.clientHeight / ROW_HEIGHT / 2));
	}

	update() {
		const { state, clock, extent, call } = this.app, layout = `${state.thread} ${state.open}`;
		const isNewLayout = layout !== this.layout;

		if (isNewLayout) {
			this.layOut();
			const open = this.lanes.find(({ key }) => key === this.open);
			if (open)
				this.chart.scrollToRow(open.top, Math.floor(this.chart.frame.clientHeight / ROW_HEIGHT / 2));
		}
		if (state.view !== this.view)
			this.chart.setView(clock.parse(state.view, extent) || { start: 0, length: extent });
		if (isNewLayout || call !== this.call)
			this.showCall(call !== this.call);
		[this.layout, this.view] = [layout, state.view];
		this.chart.range = this.app.scope.range;
		this.chart.draw();
		this.bar.update();
		this.minimap.draw();
		this.load();
		this.steps.update();
	}
}

/**
 * @param {WindowQuery} had
 * @param {WindowQuery} needed
 */
function covers(had, needed) {
	return had.start <= needed.start && had.start + had.length >= needed.start + needed.length - 0.5 &&
		had.depths[0] <= needed.depths[0] && had.depths[1] >= needed.depths[1] &&
		needed.lanes.every(lane => had.lanes.includes(lane));
}

/**
 * @param {WindowQuery} asked
 * @param {WindowQuery} needed
 */
function isOfUse(asked, needed) {
	const shared = Math.min(asked.start + asked.length, needed.start + needed.length) -
		Math.max(asked.start, needed.start);
	return shared >= needed.length / 2 && shared >= asked.length / 4 &&
		needed.lanes.some(lane => asked.lanes.includes(lane));
}
