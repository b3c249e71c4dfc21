// The source of an exported page, and of a server's preview: what is in one JSON object.

/** @implements {Source} */
class PageSource {
	/** @param {Contents} contents */
	constructor(contents) {
		this.summary = this.contents = contents;
		/** @type {ServerSource | null} */
		this.server = null;
	}

	async profile() {
		return this.contents.profile;
	}

	/**
	 * Calls that are too short to draw become density, as a server would have it.
	 * @param {WindowQuery} query
	 */
	async boxes({ start, length, resolution }) {
		const all = /** @type {Boxes} */ (this.contents.timeline);
		/** @type {(row: [number, number, number, ...any[]] | number[]) => boolean} */
		const overlaps = row => row[1] <= start + length && row[1] + row[2] >= start;
		const calls = all.calls.filter(overlaps);
		const short = calls.filter(row => row[2] < resolution).map(row => [...row.slice(0, 4), 1]);

		return {
			...all,
			resolution: Math.max(resolution, all.resolution),
			calls: calls.filter(row => row[2] >= resolution),
			short_calls: all.short_calls.filter(overlaps).concat(short),
			gaps: all.gaps.filter(overlaps),
			pauses: all.pauses.filter(overlaps),
		};
	}

	/** @param {Named} named */
	callsOf(named) {
		const { timeline } = this.contents;
		if (!timeline)
			return [];
		const index = timeline.names.findIndex(([name, dso]) => isSameFunction({ name, dso }, named));
		return timeline.calls.filter(row => row[4] === index).map(row => callOf(timeline, row));
	}

	/** @param {Named} named */
	async details(named) {
		const { profile } = this.contents, own = profile.functions.findIndex(func => isSameFunction(func, named));
		/** @type {(isEdge: (caller: number, callee: number) => boolean, side: number) => Neighbour[]} */
		const neighbours = (isEdge, side) => {
			/** @type {Map<number, Neighbour>} */
			const sums = new Map();
			/** @type {Set<number>[]} By path: the neighbours that are counted above it, for recursion. */
			const above = [];
			profile.paths.forEach(([parent, callee, calls, count, amount], path) => {
				const caller = parent < 0 ? -2 : profile.paths[parent][1], other = [caller, callee][side];
				above[path] = above[parent] || new Set();
				if (own < 0 || parent < 0 || !isEdge(caller, callee))
					return;
				const sum = sums.get(other) || { ...functionAt(profile, other), calls: 0, total: [0, 0] };
				sums.set(other, sum);
				sum.calls += calls;
				if (!above[path].has(other)) {
					sum.total = [sum.total[0] + count, sum.total[1] + amount];
					above[path] = new Set(above[path]).add(other);
				}
			});
			return Array.from(sums.values());
		};
		return {
			callers: neighbours((_, callee) => callee === own, 0),
			callees: neighbours(caller => caller === own, 1),
			slowest: this.callsOf(named).sort((a, b) => latencyOf(b) - latencyOf(a) || a.id - b.id).slice(0, 10),
			note: profile.paths_left_out || profile.folded ? "These are only of the call paths that the page has." : "",
		};
	}

	/** @param {CallQuery} query */
	async findCall({ named, bin: [least, most], start, id, backwards }) {
		const sign = backwards ? -1 : 1;
		/** @type {(a: {start: number, id: number}, b: {start: number, id: number}) => number} */
		const order = (a, b) => sign * (a.start - b.start || a.id - b.id);
		const fitting = this.callsOf(named).filter(call => latencyOf(call) >= least && latencyOf(call) <= most);
		return fitting.filter(call => order(call, { start, id }) > 0).sort(order)[0] || null;
	}
}
