// CommonJS, so that the time is that of a program's very first `require`.
const names = JSON.parse(process.argv[2])
const began = performance.now()
for (const name of names) require(name)
const ms = performance.now() - began
console.log(JSON.stringify({ ms }))
