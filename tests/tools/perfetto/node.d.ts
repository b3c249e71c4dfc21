// What these scripts use of Node.js, so that lint needs no package of its types.

declare module "fs" {
	function readFileSync(path: string): Uint8Array;
}
declare module "vm" {
	function runInNewContext(source: string, globals: object): unknown;
}
declare module "crypto" {
	const webcrypto: Crypto;
}
declare const process: { argv: string[]; exit(status: number): never };
