// The tab with a function's source beside its instructions, each with what it cost.

/**
 * @typedef {{file: string | null, line: number | null, text: string | null} & Record<string, any>} AnnotatedRow
 * @typedef {object} Annotated
 * @property {string} notes
 * @property {{event: string | null, lines: AnnotatedRow[], context: AnnotatedRow[],
 *     instructions: AnnotatedRow[]}} annotation As `hindtrace annotate --json` prints it.
 */

/** Numbers that are no costs, or that say little beside the others. */
const NOT_COSTS = ["line", "piece", "inlined_call", "loop", "self_instructions", "recorder_ns", "self_period"];

/**
 * A column for each cost that any row has. The weightiest gets bars.
 * @param {AnnotatedRow[]} rows
 * @returns {Column<AnnotatedRow>[]}
 */
function costColumns(rows) {
	const keys = Object.keys(rows.find(row => "executions" in row) || {}).filter(key =>
		!NOT_COSTS.includes(key) && rows.some(row => typeof row[key] === "number" && row[key]));
	const weight = ["self_ns", "latency", "self_samples", "executions"].find(key => keys.includes(key));

	return keys.map(key => ({
		title: key === "executions" ? "runs" : key.replace(/_ns$/, " time").replace("self_", "").replace(/_/g, " "),
		number: row => row[key] || 0,
		show: value => !value ? "" : key.endsWith("_ns") ? duration(value) : grouped(value),
		whole: key === weight ? rows.reduce((sum, row) => sum + (row[key] || 0), 0) : 0,
	}));
}

/** @param {AnnotatedRow} instruction */
function branchNote({ branch }) {
	if (!branch)
		return "";
	if (branch.kind === "conditional")
		return branch.taken + branch.not_taken ? `taken ${percent(branch.taken, branch.taken + branch.not_taken)}` : "";
	/** @type {{function: string | null, dso: string, instruction: number | null}[]} */
	const targets = branch.targets;
	return targets.filter(target => target.function && target.instruction === null).slice(0, 3)
		.map(target => shortName({ name: String(target.function), dso: target.dso })).join(", ");
}

class SourceView {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		this.task = new Latest(message => this.showOnly(message));
		/** @type {Table<AnnotatedRow>} */
		this.lines = new Table(find("#lines"));
		/** @type {Table<AnnotatedRow>} */
		this.instructions = new Table(find("#instructions"));
		/** @type {AnnotatedRow[]} */
		this.all = [];
		/** @type {AnnotatedRow | null} */
		this.chosen = null;
	}

	/** @param {string} note */
	showOnly(note) {
		this.lines.scroller.hidden = this.instructions.scroller.hidden = true;
		find("#source .note").textContent = note;
	}

	/**
	 * @param {HTMLElement} cell
	 * @param {AnnotatedRow} row
	 */
	styleCode(cell, row) {
		cell.classList.add("code");
		cell.classList.toggle("unused", row.executions === 0);
		cell.title = row.text || "";
	}

	/** @param {AnnotatedRow | null} line Only its instructions are shown, until it is chosen again. */
	showInstructions(line) {
		const chosen = this.chosen = line === this.chosen ? null : line;
		const rows = this.all.filter(row => !chosen || (row.file === chosen.file && row.line === chosen.line));

		this.instructions.show([...costColumns(this.all), { title: "address", text: row => row.address }, {
			title: chosen ? `instructions of ${lineName(chosen)}` : "instructions",
			fill: (cell, row) => {
				this.styleCode(cell, row);
				cell.textContent = row.text;
				append(cell, "span", `  ${branchNote(row)}`);
			},
		}], rows);
	}

	/** @param {Annotated} answer */
	show({ notes, annotation: { lines, context, instructions } }) {
		/** @type {(a: AnnotatedRow, b: AnnotatedRow) => number} */
		const inOrder = (a, b) => a.inlined - b.inlined || String(a.file).localeCompare(String(b.file)) ||
			Number(a.line) - Number(b.line);
		const [first] = lines;

		[this.all, this.chosen] = [instructions, null];
		this.showOnly(notes || (first ? "Click a line to see only its instructions." : ""));
		[this.lines.scroller.hidden, this.instructions.scroller.hidden] = [!first, false];
		this.lines.show([...costColumns(lines), {
			title: first ? String(first.file).split("/").pop() || "" : "",
			fill: (cell, row) => {
				this.styleCode(cell, row);
				append(cell, "span", `${row.file === first.file ? String(row.line).padStart(4) : lineName(row)}  `);
				appendButton(cell, row.text === null ? "(no source)" : row.text, () => this.showInstructions(row));
			},
		}], lines.concat(context).sort(inOrder));
		this.showInstructions(null);
	}

	update() {
		const { named, scope, source: { server } } = this.app;
		if (find("#source").hidden || !named || !server) {
			this.task.stopWaiting();
			return;
		}
		this.task.run([named, scope], signal => {
			this.showOnly("Counting its instructions\u2026");
			return server.annotation(named, scope, signal);
		}, answer => this.show(answer));
	}
}
