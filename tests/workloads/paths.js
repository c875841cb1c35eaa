// node paths.js SECONDS [wait]: three call paths that take 50%, 30% and 20% of the CPU time.
// With `wait`, it prints its pid, starts once the file `go` exists, and stays when it is done.
const fs = require('fs');
const zlib = require('zlib');

const text = Buffer.from(Array.from({ length: 3000 }, (_, i) => i * i).join());
let sum = 0;

function tiny(x) { return (x * 31 + 7) & 0xffff; }

function tinyCalls() {
	for (let i = 0; i < 40000; i++)
		sum = tiny(sum + i);
}

function recurse(depth) {
	if (depth)
		return recurse(depth - 1) + 1;
	for (let i = 0; i < 40000; i++)
		sum = (sum * 17 + i) & 0xffff;
	return 0;
}

function* numbers(count) {
	for (let i = 0; i < count; i++)
		yield i;
}

function generate() {
	const lambda = x => { sum = (sum + x) & 0xffff; };

	for (const number of numbers(10000))
		lambda(number);
}

function compress() { sum += zlib.deflateSync(text).length; }

function now() {
	const usage = process.cpuUsage();

	return usage.user + usage.system;
}

// Each runs until its total reaches its share, so that an overrun is made up for.
const spent = { half: 0, third: 0, fifth: 0 };

function half(until) { do tinyCalls(); while (now() < until); }
function third(until) { do recurse(60); while (now() < until); }
function fifth(until) { do { generate(); compress(); } while (now() < until); }

function main() {
	for (let round = 1; round <= process.argv[2] * 20; round++) {
		for (const [path, share] of [[half, 25000], [third, 15000], [fifth, 10000]]) {
			const start = now();

			path(start + round * share - spent[path.name]);
			spent[path.name] += now() - start;
		}
	}
	fs.writeFileSync('done', '');
}

if (process.argv[3]) {
	console.log(process.pid);
	setInterval(() => fs.existsSync('go') && !fs.existsSync('done') && main(), 20);
} else {
	main();
}
