import { parseArgs } from 'node:util'
import { show } from '../text.js'
import { RehearsalError } from './error.js'
import { DEFAULTS, RULES, type RehearseOptions } from './options.js'

export const HELP = `Usage: winddown rehearse --url URL [flags] -- COMMAND [arguments]

Starts a service, signals it under load, and counts the requests that its
shutdown loses. The service can be in any language.

  winddown rehearse --url http://127.0.0.1:3000/orders -- node dist/main.js

  --url URL          What to load, on 127.0.0.1, [::1] or localhost
  --method NAME      Default: ${DEFAULTS.method}
  --body TEXT        JSON also sets the content type
  --header 'A: b'    May be repeated
  --connections N    Clients that send at once. Default: ${DEFAULTS.connections}
  --fresh N          How many of them connect for each request. Default: half
  --runs N           Default: ${DEFAULTS.runs}
  --signal NAME      Default: ${DEFAULTS.signal}
  --grace-ms N       From the signal to SIGKILL. Default: ${DEFAULTS.graceMs}
  --start-ms N       The limit on the start, and on the check. Default: ${DEFAULTS.startMs}
  --check COMMAND    Runs after each exit, and must exit 0. WINDDOWN_SERVED has
                     the run's 2xx replies, WINDDOWN_SERVED_TOTAL those so far
  --json             Print only the result, as JSON
  --help, -h

Exits 0 if nothing was lost, the service exited 0 in time and the check passed;
1 if not; 2 if it could not rehearse.`

const text = { type: 'string' } as const

const FLAGS = {
  url: text,
  method: text,
  body: text,
  header: { ...text, multiple: true },
  connections: text,
  fresh: text,
  runs: text,
  signal: text,
  'grace-ms': text,
  'start-ms': text,
  check: text,
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const

/** The options that `flags` ask for, or nothing if they ask for help. */
export function readFlags(flags: string[], command: string[]): RehearseOptions | undefined {
  const { values, positionals } = parse(flags)
  const [verb, extra] = positionals
  if (values.help || verb === 'help') return undefined
  if (verb !== 'rehearse') throw misuse('The only command is "winddown rehearse".')
  if (extra !== undefined || command.length === 0) {
    throw misuse('Put the command that starts the service last, after "--".')
  }
  if (values.url === undefined) throw misuse('Say what to load with --url.')

  function read<T>(flag: keyof typeof FLAGS, option: keyof typeof RULES, as: (given: string) => T) {
    const given = values[flag] as string | undefined
    if (given === undefined) return undefined
    const expected = RULES[option](as(given))
    if (expected) throw misuse(`--${flag} must be ${expected}, got ${show(given)}.`)
    return as(given)
  }

  return {
    command,
    url: values.url,
    body: values.body,
    headers: readHeaders(values.header ?? []),
    method: read('method', 'method', String),
    connections: read('connections', 'connections', toNumber),
    fresh: read('fresh', 'fresh', toNumber),
    runs: read('runs', 'runs', toNumber),
    signal: read('signal', 'signal', toSignal),
    graceMs: read('grace-ms', 'graceMs', toNumber),
    startMs: read('start-ms', 'startMs', toNumber),
    check: read('check', 'check', String),
  }
}

function parse(args: string[]) {
  try {
    return parseArgs({ args, options: FLAGS, allowPositionals: true })
  } catch (error) {
    // The rest of Node's message advises a use of "--" that is wrong here.
    throw misuse(`${(error as Error).message.split(/\.\s/)[0]}.`)
  }
}

function readHeaders(lines: string[]): Record<string, string[] | string> {
  const headers = new Map<string, string[] | string>()
  for (const line of lines) {
    const colon = line.indexOf(':')
    if (colon < 1) throw misuse(`--header must be like 'Name: value', got ${show(line)}.`)
    const [name, value] = [line.slice(0, colon).toLowerCase(), line.slice(colon + 1).trim()]
    headers.set(name, headers.has(name) ? [headers.get(name)!, value].flat() : value)
  }
  return Object.fromEntries(headers)
}

const toNumber = (given: string): number => (/^\d+$/.test(given) ? Number(given) : NaN)

const toSignal = (given: string) => given.toUpperCase().replace(/^(SIG)?/, 'SIG') as NodeJS.Signals

const misuse = (problem: string) => new RehearsalError(`${problem} See "winddown --help".`)
