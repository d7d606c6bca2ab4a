// Prints the docs' table: what stops under load cost, with winddown and with the library's own close.
import { entries } from './entries.mjs'
import { canBeLoaded, countLosses, STOPS, withOwnClose, withWinddown } from './load.mjs'
import { stopServers } from './world.mjs'

// A library that was closed under its handlers throws in them, and its process would have exited.
let uncaught = 0
process.on('uncaughtException', () => uncaught++)
// A close that never settles must not end this process early.
setInterval(() => {}, 1000)

async function measure(entry, open) {
  uncaught = 0
  const { work, lost, repeated, rejectedYetStored, unclean } = await countLosses(entry, open)
  const others = {
    'rejected yet stored': rejectedYetStored,
    'closes failed or hung': unclean,
    'uncaught errors': uncaught,
  }
  const notes = Object.entries(others).flatMap(([what, n]) => (n > 0 ? `, ${n} ${what}` : []))
  return `${lost} lost, ${repeated} repeated${notes.join('')}, of ${work}`
}

try {
  console.log(`| ${STOPS} stops under load | winddown | Its own close |\n| --- | --- | --- |`)
  for (const entry of entries.filter(canBeLoaded)) {
    const cells = [await measure(entry, withWinddown), await measure(entry, withOwnClose)]
    console.log(`| ${entry.title} | ${cells.join(' | ')} |`)
  }
} catch (error) {
  console.error(error)
  process.exitCode = 1
}
await stopServers()
process.exit()
