// node faults.js LIBRARY: once the file `go` exists, calls drive, descend and fault_library.c.
const fs = require('fs');
const addon = { exports: {} };

process.dlopen(addon, process.argv[2]);

function descend() {
	addon.exports();
}

function drive() {
	descend();
	fs.writeFileSync('done', '');
}

console.log(process.pid);
setInterval(() => fs.existsSync('go') && !fs.existsSync('done') && drive(), 20);
