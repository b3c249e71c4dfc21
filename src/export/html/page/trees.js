// A profile's paths as trees, and what a search covers of them.

/** @typedef {Named & {calls: number, total: number[], children: PathNode[]}} PathNode */

const LIGHTER_PATHS = { name: "[lighter paths]", dso: "" };

/**
 * @param {Named} named
 * @param {number[]} total
 * @param {number} calls Or -1 if it has no such number.
 * @returns {PathNode}
 */
function pathNode({ name, dso }, total, calls = -1) {
	return { name, dso, calls, total, children: [] };
}

/** @param {Profile} profile */
function topDown(profile) {
	const root = pathNode({ name: "all", dso: "" }, profile.total, profile.calls);
	/** @type {PathNode[]} */
	const nodes = [];

	for (const [parent, index, calls, count, amount] of profile.paths) {
		nodes.push(pathNode(functionAt(profile, index), [count, amount], calls));
		(nodes[parent] || root).children.push(nodes[nodes.length - 1]);
	}
	// What was left out must not look like its caller's own cost.
	for (const [path, node] of profile.paths_left_out ? [root, ...nodes].entries() : []) {
		const self = path ? profile.paths[path - 1].slice(5) : [0, 0];
		const missing = self.map((own, i) =>
			node.children.reduce((rest, { total }) => rest - total[i], node.total[i] - own));
		if (missing.some(part => part > 0))
			node.children.push(pathNode(LIGHTER_PATHS, missing));
	}
	return root;
}

/**
 * Each function's own cost, and under it the callers that it was spent for.
 * @param {Profile} profile
 */
function bottomUp(profile) {
	const LEAST_SHARE = 1e-5, { paths } = profile, root = pathNode({ name: "all", dso: "" }, profile.total);
	/** @typedef {{path: number, self: number[]}} Climber */
	/** @type {(climbers: Climber[]) => Map<number, Climber[]>} */
	const byFunction = climbers => {
		/** @type {Map<number, Climber[]>} */
		const groups = new Map();
		for (const climber of climbers) {
			const index = paths[climber.path][1], group = groups.get(index) || [];
			groups.set(index, group);
			group.push(climber);
		}
		return groups;
	};
	/** @type {(climbers: Climber[]) => number[]} */
	const sumOf = climbers => [0, 1].map(i => climbers.reduce((sum, { self }) => sum + self[i], 0));

	const leaves = byFunction(paths.map((row, path) => ({ path, self: row.slice(5) })));
	const open = profile.functions.map((func, index) => {
		const node = pathNode(func, func.self, func.calls), climbers = leaves.get(index) || [];
		const missing = sumOf(climbers).map((kept, i) => Math.max(func.self[i] - kept, 0));
		node.children.push(pathNode(LIGHTER_PATHS, missing));
		root.children.push(node);
		return { node, climbers };
	});
	for (let next; (next = open.pop());) {
		const callers = next.climbers.map(({ path, self }) => ({ path: paths[path][0], self }));
		for (const [index, climbers] of byFunction(callers.filter(({ path }) => path >= 0))) {
			const node = pathNode(functionAt(profile, index), sumOf(climbers));
			next.node.children.push(node);
			if (node.total.some((part, i) => part > LEAST_SHARE * profile.total[i]))
				open.push({ node, climbers });
		}
	}
	return root;
}

/**
 * What was spent in or under the functions that match. The totals of functions are exact, but where
 * paths are missing it is not known how far several of them overlap.
 * @param {Profile} profile
 * @param {Matcher} matcher
 * @param {number} measure
 * @returns {number[]} The least and the most that it can be.
 */
function matchedWeight(profile, matcher, measure) {
	const matches = profile.functions.map(matcher), found = profile.functions.filter((_, i) => matches[i]);
	/** @type {boolean[]} */
	const covered = [];
	let inPaths = 0, missing = 0;

	profile.paths.forEach(([parent, index, , ...total], path) => {
		covered[path] = covered[parent] || matches[index];
		inPaths += covered[path] && !covered[parent] ? total[measure] : 0;
		const own = covered[path] ? 0 : total[measure] - (profile.folded ? 0 : total[2 + measure]);
		missing += own - (covered[parent] || parent < 0 ? 0 : total[measure]);
	});
	const largest = found.reduce((most, { total }) => Math.max(most, total[measure]), 0);
	const [selves, totals] = found.reduce(([a, b], { self, total }) => [a + self[measure], b + total[measure]], [0, 0]);
	const least = Math.max(inPaths, largest, selves), isWhole = profile.functions.length === profile.function_count;
	return [least, Math.max(Math.min(inPaths + missing, isWhole ? totals : Infinity), least)];
}
