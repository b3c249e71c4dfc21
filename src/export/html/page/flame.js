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

/** @template {Named & {children: N[]}} N */
class FlameGraph {
	/**
	 * @param {HTMLElement} section It has an empty .chart and a .detail, and may have a button .reset.
	 * @param {FlameOwner<N>} owner
	 */
	constructor(section, owner) {
		/** @type {Row<FlameBox<N>>[]} */
		this.rows = [];
		this.zoom = "";
		this.resetButton = find(".reset", section) || document.createElement("button");
		/** @type {Chart<FlameBox<N>>} */
		this.chart = new Chart(find(".chart", section), find(".detail", section), {
			rowAt: row => this.rows[row],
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

		this.rows = [];
		for (let boxes = [{ start: 0, length: weightOf(root), key: 0, node: root }]; boxes.length;) {
			this.rows.push({ boxes });
			boxes = boxes.flatMap(parent => {
				let end = parent.start;
				return parent.node.children.filter(weightOf).sort((a, b) => weightOf(b) - weightOf(a)).map(node => {
					const length = Math.min(weightOf(node), parent.start + parent.length - end);
					end += length;
					return { start: end - length, length, key: hashOf(functionKey(node), parent.key + 1), node };
				});
			});
		}
		this.chart.resize(this.rows.length, weightOf(root));
		this.chart.setSelected(selected && this.placeOf(Number(selected.box.key)));
		this.zoomTo(this.zoom);
	}

	/** @param {number} key */
	placeOf(key) {
		for (const [row, { boxes }] of this.rows.entries()) {
			const box = boxes.find(candidate => candidate.key === key);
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
