// As much of protobuf's wire format as the trace processor's requests and replies need.

/** @type {(parts: ArrayLike<number>[]) => Uint8Array} */
const join = parts => {
	const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
	let at = 0;
	for (const part of parts) {
		whole.set(part, at);
		at += part.length;
	}
	return whole;
};

/** @type {(value: number) => number[]} */
const varint = value => value < 128 ? [value] : [value % 128 + 128, ...varint(Math.floor(value / 128))];
/** @type {(field: number, value: number) => Uint8Array} */
const numberField = (field, value) => join([varint(field * 8), varint(value)]);
/** @type {(field: number, bytes: Uint8Array) => Uint8Array} */
const bytesField = (field, bytes) => join([varint(field * 8 + 2), varint(bytes.length), bytes]);

class Reader {
	/** @param {Uint8Array} bytes */
	constructor(bytes) {
		this.rest = bytes;
	}

	/** @param {number} size */
	take(size) {
		const taken = this.rest.subarray(0, size);
		this.rest = this.rest.subarray(size);
		return taken;
	}

	integer() {
		const bytes = this.take(this.rest.findIndex(byte => byte < 128) + 1);
		if (!bytes.length)
			throw new Error("a reply ends inside a number");
		const value = bytes.reduceRight((high, byte) => high * BigInt(128) + BigInt(byte % 128), BigInt(0));
		return BigInt.asIntN(64, value);
	}

	double() {
		return new DataView(this.take(8).slice().buffer).getFloat64(0, true);
	}
}

/**
 * Each value of a field that holds bytes, text, a message or packed numbers.
 * @type {(message: Uint8Array, field: number) => Uint8Array[]}
 */
const valuesOf = (message, field) => {
	const VARINT = 0, FIXED_64 = 1, SIZED = 2;
	const reader = new Reader(message), values = [];
	while (reader.rest.length) {
		const tag = Number(reader.integer()), type = tag % 8;
		if (type === VARINT) {
			reader.integer();
			continue;
		}
		const value = reader.take(type === SIZED ? Number(reader.integer()) : type === FIXED_64 ? 8 : 4);
		if (tag >> 3 === field)
			values.push(value);
	}
	return values;
};

module.exports = { join, numberField, bytesField, Reader, valuesOf };
