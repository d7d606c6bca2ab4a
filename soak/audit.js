// Compares what a run promised with what it left behind.

/**
 * Returns `{ counts, lines, losses }`. Each count is `{ bad, of }` under the name of its row in the table,
 * and `lines` is what the shutdown said.
 */
export function audit({ run, fault, clients, ledger, log, writes, queued }) {
  const recorded = (event) => ledger.filter(([name]) => name === event).map(([, id]) => id)
  const stored = (kind) => writes.filter((row) => row.kind === kind).map(({ id }) => id)
  const { orders, answers, cutStreams } = clients
  const shipped = stored('shipment')
  const delivered = [...shipped, ...queued]
  const logged = log.filter(({ line }) => line).map(({ line }) => `${line}`)
  const said = log.filter(({ line }) => !line)
  const lines = [...said.map(({ level, message }) => `${level}: ${message}`), ...run.output]

  const acknowledged = add(missing(orders, stored('order')), missing(answers, stored('answer')))
  const logLines = add(missing(recorded('logged'), logged), { bad: repeats(logged), of: 0 })
  if (fault) {
    const leftWork = missing(orders, recorded('followed-up')).bad > 0
    const owesName = run.exitCode !== 0 || leftWork
    const counts = {
      'Acknowledged writes lost': acknowledged,
      'Acknowledged messages lost': missing(recorded('published'), delivered),
      'Log lines lost or repeated': logLines,
      'Not gone within the grace': { bad: Number(run.killed), of: 1 },
      'Ended badly and did not name the server': {
        bad: Number(owesName && !blames(lines, fault.server)),
        of: Number(owesName),
      },
    }
    return { counts, lines, losses: run.losses }
  }

  const counts = {
    'Requests lost': { bad: run.lost, of: run.served + run.lost },
    'Event streams cut': { bad: cutStreams, of: answers.length + cutStreams },
    'Writes before the reply lost': acknowledged,
    'Writes after the reply lost': missing(orders, stored('receipt')),
    'Writes repeated': {
      bad: repeats(writes.map(({ kind, id }) => `${kind} ${id}`)),
      of: writes.length,
    },
    'Messages lost': missing(orders, delivered),
    // One that was handled and is still queued would be handled again by the next process.
    'Messages repeated': { bad: repeats(delivered), of: shipped.length },
    'Scheduled jobs cut': missing(recorded('ticked'), stored('report')),
    'Log lines lost or repeated': logLines,
    'Exit code not 0': { bad: Number(run.exitCode !== 0), of: 1 },
  }
  return { counts, lines, losses: run.losses }
}

export const add = (a, b) => ({ bad: a.bad + b.bad, of: a.of + b.of })

function missing(wanted, found) {
  const present = new Set(found)
  return { bad: wanted.filter((id) => !present.has(id)).length, of: wanted.length }
}

const repeats = (ids) => ids.length - new Set(ids).size

/** Only a message's first line counts, as a table of all components would name any of them. */
function blames(lines, server) {
  const complaints = lines.filter((line) => !/^(info|debug): /.test(line))
  return complaints.some((line) => line.split('\n')[0].toLowerCase().includes(server))
}
