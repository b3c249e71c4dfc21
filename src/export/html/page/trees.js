// A profile's paths as trees, and what a search covers of them.

/** @typedef {Named & {calls: number, total: number[], children: PathNode[]}} PathNode */

const LIGHTER_PATHS = { name: "[lighter paths]", dso: "" };
const FURTHER_CALLERS = { name: "[further callers]", dso: "" };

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

	for (const row of profile.paths) {
		const node = pathNode(functionAt(profile, row[1]), [row[3], row[4]], row[2]);
		(nodes[row[0]] || root).children.push(node);
		nodes.push(node);
	}
	// What was left out must not look like its caller's own cost.
	if (profile.paths_left_out) {
		addLighterPaths(root, 0, 0);
		nodes.forEach((node, path) => addLighterPaths(node, profile.paths[path][5], profile.paths[path][6]));
	}
	return root;
}

/**
 * @param {PathNode} node
 * @param {number} ownCount
 * @param {number} ownAmount
 */
function addLighterPaths({ total, children }, ownCount, ownAmount) {
	let count = total[0] - ownCount, amount = total[1] - ownAmount;
	for (const child of children) {
		count -= child.total[0];
		amount -= child.total[1];
	}
	if (count > 0 || amount > 0)
		children.push(pathNode(LIGHTER_PATHS, [count, amount]));
}

/**
 * Each function's own cost, and under it the callers that it was spent for.
 * @param {Profile} profile
 */
function bottomUp(profile) {
	// Each level goes through all paths that are as deep, so a recursion would cost the square of its depth.
	const MOST_CALLERS = 128;
	const LEAST_SHARE = 5e-5, { paths } = profile, root = pathNode({ name: "all", dso: "" }, profile.total);
	/** @typedef {{path: number, self: number[]}} Climber */
	/** @type {(climbers: Climber[]) => Map<number, Climber[]>} */
	const byFunction = climbers => {
		/** @type {Map<number, Climber[]>} */
		const groups = new Map();
		for (const climber of climbers) {
			const index = paths[climber.path][1], group = groups.get(index);
			if (group)
				group.push(climber);
			else
				groups.set(index, [climber]);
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
		return { node, climbers, depth: 1 };
	});
	for (let next; (next = open.pop());) {
		const callers = next.climbers.filter(climber => (climber.path = paths[climber.path][0]) >= 0);
		for (const [index, climbers] of byFunction(callers)) {
			const node = pathNode(functionAt(profile, index), sumOf(climbers));
			next.node.children.push(node);
			const isHeavy = node.total.some((part, i) => part > LEAST_SHARE * profile.total[i]);
			if (isHeavy && next.depth < MOST_CALLERS)
				open.push({ node, climbers, depth: next.depth + 1 });
			else
				node.children.push(pathNode(isHeavy ? FURTHER_CALLERS : LIGHTER_PATHS,
					sumOf(climbers.filter(({ path }) => paths[path][0] >= 0))));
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
	let inPaths = 0, missing = profile.total[measure];

	profile.paths.forEach((row, path) => {
		const total = row[3 + measure], isUnderMatch = row[0] >= 0 && covered[row[0]];
		covered[path] = isUnderMatch || Boolean(matches[row[1]]);
		if (isUnderMatch)
			return;
		// A path takes its total from what is missing, and gives back what its callees may have.
		missing -= total;
		if (covered[path])
			inPaths += total;
		else
			missing += total - (profile.folded ? 0 : row[5 + measure]);
	});
	const largest = found.reduce((most, { total }) => Math.max(most, total[measure]), 0);
	const [selves, totals] = found.reduce(([a, b], { self, total }) => [a + self[measure], b + total[measure]], [0, 0]);
	const least = Math.max(inPaths, largest, selves), isWhole = profile.functions.length === profile.function_count;
	return [least, Math.max(Math.min(inPaths + missing, isWhole ? totals : Infinity), least)];
}
