// What the page reads, and the two sources that it can come from. docs/view-json.md has the details.
// All times in the page are nanoseconds since the summary's origin, or a thread's instructions.

/**
 * @typedef {object} Summary
 * @property {string} name
 * @property {string} clock "real", "virtual" or "none".
 * @property {boolean} traced Else it is of samples.
 * @property {boolean} pauses
 * @property {string} filter
 * @property {{gaps: number, lost_samples: number, record_losses: number, partly_untraced: boolean,
 *   damage: string | null, text: string}} health
 * @property {string} [origin]
 * @property {number} [extent]
 * @property {Thread[]} [threads]
 * @property {number} [thread_count]
 * @property {boolean} [partial] It is a preview.
 * @property {string[]} [events] The rest is only from a server.
 * @property {string[]} [tables]
 * @property {boolean} [complete]
 * @property {Thread[]} [marked_threads] Those that have marks. Some may have no trace.
 * @property {boolean} [marks]
 * @property {boolean} [waits]
 *
 * @typedef {object} Thread
 * @property {number} pid
 * @property {number} tid
 * @property {number} cpu -1, but for the idle and the unknown thread.
 * @property {string} name
 * @property {number} depth
 * @property {number} calls
 * @property {number} gaps
 * @property {number} gap_time
 *
 * @typedef {object} Func
 * @property {string} name
 * @property {string} dso
 * @property {number} calls
 * @property {number[]} self A weight: instructions and nanoseconds, or samples and periods.
 * @property {number[]} total
 * @property {number[]} latency p50, p99 and the longest.
 * @property {number[][]} bins Each is [shortest, longest, calls].
 *
 * @typedef {object} Profile
 * @property {string | null} event Null for a trace.
 * @property {number[]} total
 * @property {number} calls
 * @property {Func[]} functions
 * @property {number} function_count
 * @property {number[][]} paths Each is [parent, function, calls, ...total, ...self]; parents come first.
 * @property {number} paths_left_out
 * @property {boolean} folded
 * @property {string[][]} unnamed Each is a file, and why it has code without a name.
 *
 * @typedef {object} Boxes Each row starts with a lane, a start and a length.
 * @property {number} resolution
 * @property {boolean} truncated
 * @property {number[][]} lanes Each is [tid, cpu].
 * @property {string[][]} names Each is [function, dso].
 * @property {number[][]} calls Then depth, name, id and instructions, and perhaps flags and the recorder's time.
 * @property {number[][]} short_calls Then depth and count.
 * @property {[number, number, number, string, number][]} gaps Then cause and count.
 * @property {number[][]} pauses Then the recorder's time.
 * @property {[number, number, number, string, string][]} [marks] Each is [tid, time, count, event, text].
 * @property {[number, number, number, string, number, number][]} [waits] Each is [tid, start, length, reason,
 *     waker's tid or -1, time of the wake-up].
 *
 * @typedef {Summary & {profile: Profile, timeline?: Boxes}} Contents
 *
 * @typedef {object} Call
 * @property {string} lane See laneKey().
 * @property {number} start
 * @property {number} length
 * @property {number} recorder
 * @property {number} depth
 * @property {string} name
 * @property {string} dso
 * @property {number} id
 * @property {number} instructions
 * @property {number} flags
 *
 * @typedef {Named & {calls: number, total: number[]}} Neighbour
 * @typedef {{callers: Neighbour[], callees: Neighbour[], slowest: Call[], note: string, func?: Func}} FunctionDetails
 *     A server gives `func`, since a profile of very many functions lacks the smallest.
 *
 * @typedef {{range: Span | null, lane: string, event: string}} Scope What a profile is of.
 * @typedef {Span & {resolution: number, lanes: string[], depths: number[]}} WindowQuery
 * @typedef {{named: Named, bin: number[], start: number, id: number, backwards: boolean}} CallQuery
 *
 * @typedef {object} Source
 * @property {Summary} summary
 * @property {ServerSource | null} server For what only a server can tell.
 * @property {(scope: Scope, signal?: AbortSignal) => Promise<Profile>} profile
 * @property {(query: WindowQuery, signal?: AbortSignal) => Promise<Boxes>} boxes
 * @property {(named: Named, scope: Scope, signal?: AbortSignal) => Promise<FunctionDetails>} details
 * @property {(query: CallQuery, signal?: AbortSignal) => Promise<Call | null>} findCall
 */

/** @type {Scope} */
const WHOLE = { range: null, lane: "", event: "" };

/**
 * @param {number} tid
 * @param {number} cpu
 */
function laneKey(tid, cpu) {
	return cpu < 0 ? String(tid) : `${tid}@${cpu}`;
}

/** @param {string} lane */
function threadOfLane(lane) {
	const [tid, cpu = "-1"] = lane.split("@");
	return { tid, cpu };
}

/**
 * @param {Boxes} boxes
 * @param {number[]} row One of its calls.
 * @returns {Call}
 */
function callOf({ lanes, names }, [lane, start, length, depth, named, id, instructions, flags = 0, recorder = 0]) {
	const [name, dso] = names[named], [tid, cpu] = lanes[lane];
	return { lane: laneKey(tid, cpu), start, length, recorder, depth, name, dso, id, instructions, flags };
}

/**
 * As in `report`: without the recorder's time.
 * @param {Call} call
 */
function latencyOf({ length, recorder }) {
	return length - recorder;
}

/**
 * @param {Profile} profile
 * @param {number} index
 * @returns {Named}
 */
function functionAt(profile, index) {
	return profile.functions[index] || { name: "[other]", dso: "" };
}

/**
 * @param {Named} a
 * @param {Named} b
 */
function isSameFunction(a, b) {
	return a.name === b.name && a.dso === b.dso;
}
