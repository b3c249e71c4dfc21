// A flame graph of any tree: parents on top, and each one's children by falling weight. Its owner
// says what a node weighs, what colour it has and what is said of it.

/**
 * @template N
 * @typedef {Box & {node: N}} FlameBox Its key is a hash of its path.
 */

/**
 * @template N
 * @typedef {object} FlameOwner
 * @property {(node: N) => string} colour
 * @property {(node: N) => Description} describe
 * @property {(node: N) => string} [label] The usual one is its short name.
 * @property {(node: N) => boolean} [isSought]
 * @property {(zoom: string, isStep: boolean) => void} [onZoom] The text is for zoomTo(). A step is to a box.
 * @property {(node: N | null) => void} [onSelect]
 */

/**
 * @param {number} parentKey
 * @param {Named} named
 */
function pathKey(parentKey, { name, dso }) {
	const mixed = Math.imul(parentKey + hashOf(name) + 3 * hashOf(dso), 0x9e3779b1);
	return (mixed ^ mixed >>> 15) >>> 0;
}

/** @template {Named & {children: N[]}} N */
class FlameGraph {
	/**
	 * @param {HTMLElement} section It has an empty .chart and a .detail, and may have a button .reset.
	 * @param {FlameOwner<N>} owner
	 */
	constructor(section, owner) {
		/** @type {Row<FlameBox<N>>[]} */
		this.rows = [];
		/** @type {(node: N) => number} */
		this.weightOf = () => 0;
		this.zoom = "";
		this.resetButton = find(".reset", section) || document.createElement("button");
		/** @type {Chart<FlameBox<N>>} */
		this.chart = new Chart(find(".chart", section), find(".detail", section), {
			rowAt: row => this.rowAt(row),
			colour: ({ node }) => owner.colour(node),
			label: ({ node }) => (owner.label || shortName)(node),
			describe: ({ node }) => owner.describe(node),
			isSought: ({ node }) => Boolean(owner.isSought && owner.isSought(node)),
			zoomsOnClick: true,
			onSelect: box => owner.onSelect && owner.onSelect(box && box.node),
			onZoom: box => {
				const { start, length, extent } = this.chart;
				const shares = [start, length].map(part => (part / extent).toPrecision(8)).join();
				this.zoomTo(length === extent ? "" : box ? `@${box.key}` : shares);
				if (owner.onZoom)
					owner.onZoom(this.zoom, Boolean(box) || !this.zoom);
			},
		});
		this.resetButton.addEventListener("click", () => this.chart.zoom({ start: 0, length: Infinity }));
	}

	/**
	 * The zoom and the selection stay on their paths, if the new tree has those.
	 * @param {N} root
	 * @param {(node: N) => number} weightOf With its children.
	 */
	show(root, weightOf) {
		const { selected } = this.chart;

		let depth = 0;
		for (let nodes = [root]; nodes.length; depth++) {
			const callees = [];
			for (const node of nodes)
				for (const child of node.children)
					if (weightOf(child))
						callees.push(child);
			nodes = callees;
		}
		this.weightOf = weightOf;
		this.rows = [{ boxes: [{ start: 0, length: weightOf(root), key: 0, node: root }] }];
		this.chart.resize(depth, weightOf(root));
		this.chart.setSelected(selected && this.placeOf(Number(selected.box.key)));
		this.zoomTo(this.zoom);
	}

	/**
	 * Rows are laid out only once they are needed, since a large tree takes long.
	 * @param {number} row
	 */
	rowAt(row) {
		const { rows, weightOf } = this;

		while (rows.length <= row) {
			const boxes = [];
			for (const parent of rows[rows.length - 1].boxes) {
				const { children } = parent.node, end = parent.start + parent.length;
				let { start } = parent;
				for (const node of children.filter(weightOf).sort((a, b) => weightOf(b) - weightOf(a))) {
					const length = Math.min(weightOf(node), end - start);
					boxes.push({ start, length, key: pathKey(Number(parent.key), node), node });
					start += length;
				}
			}
			rows.push({ boxes });
		}
		return rows[row];
	}

	/** @param {number} key */
	placeOf(key) {
		for (let row = 0; row < this.chart.rowCount; row++) {
			const box = this.rowAt(row).boxes.find(candidate => candidate.key === key);
			if (box)
				return { row, box };
		}
		return null;
	}

	/** @param {string} zoom "" for everything, "@KEY" for a box, or a start and a length as shares. */
	zoomTo(zoom) {
		const { extent } = this.chart, place = zoom.startsWith("@") && this.placeOf(Number(zoom.slice(1)));
		const [start, length] = zoom.split(",").map(share => Number(share) * extent);

		this.zoom = zoom;
		this.chart.setView(place ? place.box : { start: start || 0, length: length || extent });
		this.resetButton.toggleAttribute("disabled", this.chart.length === extent);
	}
}
