// Loads a trace into the WebAssembly build of Perfetto's trace processor, and prints the answer to
// a query with tabs between its columns.
// Usage: node query.js engine_bundle.js trace_processor.wasm TRACE SQL

const fs = require("fs");
const vm = require("vm");
const { join, numberField, bytesField, Reader, valuesOf } = require("./protobuf");

// The numbers of Perfetto's trace_processor.proto.
const STREAM_MESSAGE = 1, SEQUENCE = 1, METHOD = 2, SQL = 1, ERROR = 2;
const APPEND = { method: 1, request: 101, reply: 201 };
const FINISH = { method: 2, request: 0, reply: 0 };
const QUERY = { method: 3, request: 103, reply: 203 };
const RESULT = { names: 1, batches: 3 };
const BATCH = { types: 1, integers: 2, doubles: 3, strings: 5 };
const CELL = { integer: 2, double: 3, string: 4, blob: 5 };

/** @typedef {(kind: typeof QUERY, request?: Uint8Array) => Uint8Array[]} Engine */

/** @param {Uint8Array} bytes */
const textOf = bytes => new TextDecoder().decode(bytes);

/**
 * The bundle is written for a web worker, so it gets the few globals that it reads from one.
 * @type {(bundlePath: string, wasmPath: string) => Promise<any>}
 */
const loadBridge = async (bundlePath, wasmPath) => {
	/** @type {Record<string, any>} */
	const worker = {
		console, performance, TextDecoder, TextEncoder, setTimeout, clearTimeout, URL, Uint8Array,
		crypto: require("crypto").webcrypto,
		importScripts() {},
		WorkerGlobalScope() {},
		location: { href: "file:///" },
		wasmBytes: fs.readFileSync(wasmPath),
	};
	worker.self = worker;
	const source = textOf(fs.readFileSync(bundlePath))
		.replace("= hasMemory64Support();", "= false;")
		.replace("locateFile: (s) => s,", "$& wasmBinary: wasmBytes,")
		.replace("const wasmBridge =", "$& self.bridge =");
	vm.runInNewContext(source, worker);
	await worker.bridge.whenInitialized;
	return worker.bridge;
};

/** @type {(bridge: any) => Engine} */
const connect = bridge => {
	/** @type {Uint8Array[]} */
	const received = [];
	/** @type {Record<string, (message: any) => void>} */
	const port = { postMessage: bytes => received.push(new Uint8Array(bytes)) };
	let sequence = 0;

	bridge.initialize(port);
	return (kind, request) => {
		const parts = [numberField(SEQUENCE, sequence++), numberField(METHOD, kind.method)];
		if (request)
			parts.push(bytesField(kind.request, request));
		port.onmessage({ data: bytesField(STREAM_MESSAGE, join(parts)) });

		const messages = valuesOf(join(received.splice(0)), STREAM_MESSAGE);
		const replies = messages.flatMap(message => valuesOf(message, kind.reply));
		const error = join(replies.flatMap(reply => valuesOf(reply, ERROR)));
		if (error.length)
			throw new Error(textOf(error));
		return replies;
	};
};

/** @type {(batch: Uint8Array) => string[]} */
const cellsOf = batch => {
	const integers = new Reader(join(valuesOf(batch, BATCH.integers)));
	const doubles = new Reader(join(valuesOf(batch, BATCH.doubles)));
	const strings = textOf(join(valuesOf(batch, BATCH.strings))).split("\0");

	return Array.from(join(valuesOf(batch, BATCH.types)), type => {
		if (type === CELL.integer)
			return String(integers.integer());
		if (type === CELL.double)
			return String(doubles.double());
		if (type === CELL.string)
			return String(strings.shift());
		return type === CELL.blob ? "BLOB" : "NULL";
	});
};

const main = async () => {
	const [bundlePath, wasmPath, tracePath, sql] = process.argv.slice(2);
	const engine = connect(await loadBridge(bundlePath, wasmPath));

	for (const trace = new Reader(fs.readFileSync(tracePath)); trace.rest.length;)
		engine(APPEND, trace.take(1 << 24));
	engine(FINISH);

	const results = engine(QUERY, bytesField(SQL, new TextEncoder().encode(sql)));
	const names = valuesOf(results[0], RESULT.names).map(textOf);
	const cells = results.flatMap(result => valuesOf(result, RESULT.batches)).flatMap(cellsOf);
	console.log(names.join("\t"));
	for (let at = 0; at < cells.length; at += names.length)
		console.log(cells.slice(at, at + names.length).join("\t"));
};

main().catch(error => {
	console.error(String(error));
	process.exit(1);
});
