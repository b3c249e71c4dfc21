// The timeline's rows: which thread and depth each one is, and its boxes.

/**
 * @typedef {Box & (
 *     {type: "call", call: Call} |
 *     {type: "short", count: number, depth: number, crowding: number} |
 *     {type: "gap" | "recorder" | "wait" | "mark", label: string, text: string, count: number,
 *         waker?: string, woken?: number, shade?: number}
 * )} TimeBox
 *
 * @typedef {object} Lane
 * @property {string} key
 * @property {Thread} thread
 * @property {number} top Its title's row.
 * @property {number} firstCall The row of depth 0.
 * @property {number} depth How many rows of calls it shows.
 *
 * @typedef {{calls: Map<number, TimeBox[]>, short: (TimeBox & {type: "short"})[], stops: TimeBox[],
 *     waits: TimeBox[], marks: TimeBox[]}} LaneBoxes
 */

/** @returns {LaneBoxes} */
function emptyLane() {
	return { calls: new Map(), short: [], stops: [], waits: [], marks: [] };
}

/** @param {Thread} thread */
function threadName({ name, tid, cpu }) {
	return `${name} ${tid}${cpu < 0 ? "" : ` on CPU ${cpu}`}`;
}

/**
 * By process and thread. Those that had one id in turn become one.
 * @param {Thread[]} threads
 */
function threadsInOrder(threads) {
	/** @type {Map<string, Thread>} */
	const byKey = new Map();
	for (const thread of threads) {
		const key = laneKey(thread.tid, thread.cpu), other = byKey.get(key);
		byKey.set(key, !other ? thread : {
			...other, depth: Math.max(other.depth, thread.depth),
			calls: other.calls + thread.calls, gaps: other.gaps + thread.gaps,
			gap_time: other.gap_time + thread.gap_time,
		});
	}
	return Array.from(byKey.values()).sort((a, b) => a.pid - b.pid || a.tid - b.tid || a.cpu - b.cpu);
}

/**
 * Joins the short calls that end in one column, and says how crowded each column is.
 * @param {number[][]} rows Of one lane.
 * @param {number} resolution
 */
function densityOf(rows, resolution) {
	/** @type {Map<number, TimeBox & {type: "short"}>} */
	const columns = new Map();
	for (const [, start, length, depth, count] of rows) {
		const column = Math.floor((start + length) / Math.max(resolution, 1)), old = columns.get(column);
		const first = old ? Math.min(old.start, start) : start;
		const last = Math.max(start + length, old ? old.start + old.length : 0);
		columns.set(column, {
			type: "short", key: `short ${column}`, start: first, length: last - first, crowding: 0,
			depth: Math.max(depth, old ? old.depth : 0), count: count + (old ? old.count : 0),
		});
	}
	const boxes = Array.from(columns).sort((a, b) => a[0] - b[0]).map(([, box]) => box);
	const fullest = boxes.reduce((most, { count }) => Math.max(most, count), 8);
	// The stripes keep an even crowd from looking like one long call.
	boxes.forEach((box, i) => {
		box.crowding = Math.sqrt(box.count / fullest) * (i % 2 ? 1 : 0.7);
	});
	return boxes;
}

/**
 * @param {Boxes} boxes
 * @returns {Map<string, LaneBoxes>} By lane.
 */
function sortIntoLanes(boxes) {
	/** @type {Map<string, LaneBoxes>} */
	const lanes = new Map();
	/** @type {(key: string) => LaneBoxes} */
	const laneOf = key => {
		const lane = lanes.get(key) || emptyLane();
		lanes.set(key, lane);
		return lane;
	};
	const listed = boxes.lanes.map(([tid, cpu]) => laneOf(laneKey(tid, cpu)));
	/** @type {number[][][]} */
	const short = listed.map(() => []);

	for (const row of boxes.calls.slice().sort((a, b) => a[1] - b[1] || a[5] - b[5])) {
		const call = callOf(boxes, row), { calls } = listed[row[0]], own = calls.get(call.depth) || [];
		calls.set(call.depth, own);
		own.push({ type: "call", key: call.id, start: call.start, length: call.length, call });
	}
	boxes.short_calls.forEach(row => short[row[0]].push(row));
	listed.forEach((lane, i) => Object.assign(lane, { short: densityOf(short[i], boxes.resolution) }));

	/** @type {(list: TimeBox[], type: "gap" | "recorder" | "wait" | "mark", span: number[], label: string,
	 *     more?: object) => number} */
	const add = (list, type, [start, length], label, more) =>
		list.push({ type, key: `${type} ${start} ${label}`, start, length, label, text: "", count: 1, ...more });
	for (const [lane, start, length, cause, count] of boxes.gaps)
		add(listed[lane].stops, "gap", [start, length], `gap: ${cause}`, { count });
	for (const [lane, start, length, recorder] of boxes.pauses) {
		if (recorder)
			add(listed[lane].stops, "recorder", [start, recorder], "recorder");
		if (length > recorder)
			add(listed[lane].stops, "wait", [start + recorder, length - recorder], "off CPU");
	}
	for (const [tid, start, length, reason, waker, woken] of boxes.waits || [])
		add(laneOf(String(tid)).waits, "wait", [start, length], reason,
			waker < 0 ? {} : { waker: String(waker), woken });
	const fullest = (boxes.marks || []).reduce((most, [, , count]) => Math.max(most, count), 1);
	for (const [tid, time, count, event, text] of boxes.marks || [])
		add(laneOf(String(tid)).marks, "mark", [time, 0], event, { count, text, shade: 0.35 + 0.65 * count / fullest });
	for (const { stops, waits, marks } of lanes.values())
		[stops, waits, marks].forEach(list => list.sort((a, b) => a.start - b.start));
	return lanes;
}

/**
 * Short calls lie behind the long ones, down to the deepest of each column.
 * @param {LaneBoxes | undefined} boxes
 * @param {number} depth
 * @returns {Row<TimeBox>}
 */
function callRow(boxes, depth) {
	if (!boxes)
		return { boxes: [] };
	return { boxes: boxes.calls.get(depth) || [], backdrop: boxes.short.filter(box => box.depth >= depth) };
}

/**
 * How the boxes of any timeline look.
 * @param {App} app
 * @returns {Omit<ChartOwner<TimeBox>, "rowAt">}
 */
function timelineLook(app) {
	const FLAGS = ["its call was not seen", "its return was not seen", "a tail call", "inferred"];
	/** @type {(box: TimeBox) => Description} */
	const describe = box => {
		const { clock } = app, length = clock.show(box.length);
		if (box.type === "short")
			return { facts: [`${counted(box.count, "call")} in ${length}`], name: "too short to draw at this zoom" };
		if (box.type !== "call") {
			const waker = box.waker ? `woken by thread ${box.waker}` : "";
			const several = box.count > 1 ? counted(box.count, box.type === "mark" ? "event" : "gap") : "";
			const facts = [box.type === "mark" ? `at ${clock.show(box.start, 9)}` : length, several, waker];
			return { facts, name: `${box.label} ${box.text}`.trim() };
		}
		const { name, dso, instructions, recorder, flags } = box.call;
		return { name, dso, facts: [
			length, recorder ? `the recorder's ${duration(recorder)}` : "",
			clock.counts ? "" : counted(instructions, "instruction"), ...FLAGS.filter((_, i) => flags >> i & 1),
		] };
	};
	return {
		describe,
		leastLength: 2,
		label: box => box.type === "call" ? shortName(box.call) : box.type === "short" ? "" : box.label,
		opacity: box => box.type === "short" ? 0.22 + 0.4 * box.crowding : box.type === "call" ? 1 : box.shade || 1,
		leastPixels: ({ type }) => type === "mark" || type === "gap" ? 4 : 1,
		isSought: box => box.type === "gap",
		tickLabel: (position, digits) => app.clock.counts ? grouped(position) : duration(position, digits),
		colour: box => box.type === "call" ? soughtColourOf(box.call, app.search.matcher) : {
			short: palette.density, gap: palette.gap, recorder: palette.muted, wait: palette.wait, mark: palette.mark,
		}[box.type],
	};
}

/**
 * For boxes at least a pixel or two wide; or 0, for all of them, once a nanosecond is nearly that.
 * @param {number} length
 * @param {number} pixels
 */
function resolutionFor(length, pixels) {
	const wanted = 2.5 * length / Math.max(pixels, 100);
	return wanted < 2 ? 0 : 2 ** Math.floor(Math.log2(wanted));
}
