// Calls between V8's tiers, exceptions, deoptimisation, generators and the library. Each reading of
// the clock is a point for probe.c.
"use strict";

let seed = 1;
let phase = 0;

function random(limit) {
	seed = (Math.imul(seed, 1103515245) + 12345) >>> 0;
	return (seed >>> 8) % limit;
}

function point(value) {
	if (random(300) === 0) process.hrtime();
	return value;
}

function throwAt(depth) {
	if (depth === 0) {
		if (random(3) === 0) return JSON.parse("{");
		throw random(2);
	}
	if (random(3) !== 0) return point(throwAt(depth - 1)) + 1;
	try {
		return [depth - 1].map(throwAt)[0];
	} catch (caught) {
		if (caught === 0) throw caught;
		return point(depth);
	} finally {
		point(0);
	}
}

// Each phase brings a type that the optimised code has never seen.
class Box {
	constructor(value) {
		this["field" + (phase >> 1)] = 0;
		this.value = point(value + (phase % 2 ? 0.5 : 1));
	}
}

const inner = value => point(new Box(value).value);
const middle = (...values) => point(inner(...values)) + 1;
const outer = value => point(middle.call(null, value, 1)) + 1;

function* walk(depth) {
	if (depth) yield* walk(depth - 1);
	yield point(depth);
}

async function later(value) {
	await null;
	return point(throwAt(value % 4));
}

async function main(rounds) {
	for (phase = 0; phase < 8; phase++) {
		for (let i = 0; i < rounds; i++) {
			outer(i);
			if (i % 16 !== 0) continue;
			try {
				throwAt(random(8));
			} catch (caught) {
				for (const value of walk(3)) point(value);
			}
		}
		const numbers = Array.from({ length: rounds / 20 }, () => point(random(1000)));
		JSON.stringify(numbers.sort((a, b) => point(a - b)), (key, value) => point(value));
		numbers.join().replace(/\d+/g, point);
		await Promise.allSettled(numbers.map(later));
	}
}

main(Number(process.argv[2]));
