// The source of `hindtrace view`: its routes.

/**
 * @typedef {object} CallRecord A call, as the routes give it.
 * @property {number} tid
 * @property {number} cpu
 * @property {string} function
 * @property {string} dso
 * @property {number} depth
 * @property {string} call_time
 * @property {string} return_time
 * @property {number} id
 * @property {number} instructions
 * @property {number} recorder_ns
 * @property {number} flags
 *
 * @typedef {object} Instructions
 * @property {boolean} truncated
 * @property {{address: string, text: string, function: string, file: string | null, line: number,
 *     source: string | null}[]} places
 * @property {number[][]} instructions Each is [number, time, length, place].
 *
 * @typedef {{calls: number, self: number, total: number}} CallCost
 * @typedef {Named & {slow: CallCost, typical: CallCost}} Difference
 * @typedef {Record<string, string | number | null>} TableRow
 * @typedef {Record<string, string | number | undefined>} RouteQuery
 */

/**
 * @param {string} route
 * @param {RouteQuery} query What is empty is left out.
 * @param {AbortSignal} [signal] The server stops work on a request that is aborted.
 * @returns {Promise<any>}
 */
async function ask(route, query = {}, signal) {
	const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
	const words = given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
	const response = await fetch(`api/${route}?${words.join("&")}`, { signal }).catch(error => {
		throw error.name === "AbortError" ? error : new Error("hindtrace view does not answer. Is it still running?");
	});
	const answer = await response.json();
	if (!response.ok)
		throw new Error(answer.error);
	return answer;
}

/** @implements {Source} */
class ServerSource {
	/** @param {Summary} summary */
	constructor(summary) {
		/** @type {Summary} */
		this.summary = { ...summary, threads: [...summary.threads || [], ...summary.marked_threads || []] };
		this.clock = new Clock(summary);
		/** @type {ServerSource | null} */
		this.server = this;
	}

	/** @param {Span} span */
	ends({ start, length }) {
		return { from: this.clock.absolute(Math.floor(start)), to: this.clock.absolute(Math.ceil(start + length)) };
	}

	/** @param {Scope} scope */
	scoped({ range, lane, event }) {
		return { ...range && this.ends(range), tid: threadOfLane(lane).tid, event };
	}

	/**
	 * @param {CallRecord} record
	 * @returns {Call}
	 */
	callOf({ tid, cpu, function: name, dso, depth, id, instructions, flags, ...record }) {
		const start = this.clock.relative(record.call_time), length = this.clock.relative(record.return_time) - start;
		const recorder = record.recorder_ns;
		return { lane: laneKey(tid, cpu), start, length, recorder, depth, name, dso, id, instructions, flags };
	}

	/** @type {Source["profile"]} */
	profile(scope, signal) {
		return ask("profile", this.scoped(scope), signal);
	}

	/** @type {Source["boxes"]} */
	boxes({ resolution, lanes, depths, ...span }, signal) {
		const tid = lanes.map(lane => threadOfLane(lane).tid).join();
		const query = { ...this.ends(span), resolution, tid, min_depth: depths[0], max_depth: depths[1] };
		return ask("timeline", query, signal);
	}

	/** @type {Source["details"]} */
	async details({ name, dso }, scope, signal) {
		const answer = await ask("function", { function: name, dso, ...this.scoped(scope) }, signal);
		const note = answer.folded ? "The lightest call paths were folded, and are missing from these." : "";
		return { ...answer, func: answer, note, slowest: answer.slowest.map(this.callOf, this) };
	}

	/** @type {Source["findCall"]} */
	async findCall({ named, bin: [least, most], start, id, backwards }, signal) {
		const { call } = await ask("find", {
			function: named.name, dso: named.dso, least, most: most < Infinity ? most : undefined,
			time: this.clock.absolute(start), id, backwards: Number(backwards),
		}, signal);
		return call && this.callOf(call);
	}

	/**
	 * @param {Call} slow
	 * @param {Call} typical
	 * @param {AbortSignal} signal
	 * @returns {Promise<Difference[]>}
	 */
	async differences(slow, typical, signal) {
		const query = {
			function: slow.name, dso: slow.dso, time: this.clock.absolute(slow.start), id: slow.id,
			typical_time: this.clock.absolute(typical.start), typical_id: typical.id,
		};
		return (await ask("compare", query, signal)).functions;
	}

	/**
	 * @param {string} lane
	 * @param {Span} span
	 * @param {AbortSignal} signal
	 * @returns {Promise<Instructions>}
	 */
	instructions(lane, span, signal) {
		return ask("instructions", { ...threadOfLane(lane), ...this.ends(span) }, signal);
	}

	/**
	 * @param {Call} call
	 * @param {AbortSignal} signal
	 * @returns {Promise<Instructions & {callees: (CallRecord & {first_instruction: number})[]}>}
	 */
	instructionsOf({ name, dso, start, id }, signal) {
		return ask("call", { function: name, dso, time: this.clock.absolute(start), id }, signal);
	}

	/**
	 * @param {Named} named
	 * @param {Scope} scope
	 * @param {AbortSignal} signal
	 * @returns {Promise<Annotated>}
	 */
	annotation({ name, dso }, scope, signal) {
		return ask("annotation", { function: name, dso, ...this.scoped(scope) }, signal);
	}

	/**
	 * @param {string} table
	 * @param {Scope} scope
	 * @param {AbortSignal} signal
	 * @returns {Promise<{rows: TableRow[], limit: number}>}
	 */
	table(table, scope, signal) {
		return ask("table", { table, ...this.scoped({ ...scope, event: "" }) }, signal);
	}
}
