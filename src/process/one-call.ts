import { createContainer, rootOf } from '../awilix/container.js'
import { CONTAINER_OPTIONS } from '../container/options.js'
import type { Definition } from '../container/definition-types.js'
import { assumeRunning } from '../container/running.js'
import { WinddownError } from '../errors.js'
import { isSourceStage } from '../graph/stages.js'
import type { Track } from '../lifecycle/adapter.js'
import { noop } from '../lifecycle/async.js'
import { show } from '../text.js'
import { type Entry, type GracefulShutdownOptions, readEntries } from './one-call-options.js'
import { type Probes, probes } from './probes.js'
import { start } from './run.js'
import { type ShutdownHandle, Supervisor } from './supervisor.js'

export type { GracefulShutdownOptions }

export interface GracefulShutdownHandle extends ShutdownHandle {
  /** Ready once every resource's check has passed, and until the shutdown begins. */
  readonly probes: Probes
  /** Has the shutdown wait for work that it cannot see by itself. Returns `promise`. */
  readonly track: Track
}

interface Owner {
  readonly supervisor: Supervisor
  readonly names: ReadonlySet<string>
}

/** Who is going to close each resource. */
const owners = new WeakMap<object, Owner>()

/** On SIGTERM, SIGINT or a crash, closes the resources in order and exits. */
export function registerGracefulShutdown(
  options: GracefulShutdownOptions = {},
): GracefulShutdownHandle {
  const entries = readEntries(options, 'registerGracefulShutdown')
  const { container, supervisor } = supervise(entries, options)
  const { handle, lifecycle } = supervisor
  // The application has started its objects itself. Only a definition can need a start.
  const needsStart = ([, fields]: Entry) =>
    'create' in fields || 'start' in fields || 'run' in fields
  // A start that fails is logged, and ends the process.
  if (entries.some(needsStart)) start(rootOf(container), supervisor).catch(noop)
  else assumeRunning(rootOf(container))
  return { ...handle, probes: probes(container), track: lifecycle.track }
}

/** Closes the resources in order and exits, now. It handles no signal. */
export async function gracefulShutdown(
  reason: string,
  options: GracefulShutdownOptions = {},
): Promise<void> {
  if (typeof reason !== 'string') {
    const problem = `gracefulShutdown() takes a reason first, such as 'SIGTERM'. It got ${show(reason)}.`
    throw new WinddownError('INVALID_FIELD', problem)
  }
  const entries = readEntries(options, 'gracefulShutdown')
  // The application's own handler calls again for each signal.
  const supervisor = supervisorOf(entries) ?? superviseLate(entries, options)
  supervisor.onSignal(reason)
  return supervisor.shutdown(reason)
}

function supervisorOf(entries: readonly Entry[]): Supervisor | undefined {
  const ownerOf = ([, { value }]: Entry) => owners.get(value as object)
  const owner = entries.map(ownerOf).find(Boolean)
  // A function that is written in the call is a new one each time, so its name has to do.
  const isOwned = (entry: Entry) =>
    ownerOf(entry) === owner || (!entry[1].adapter && owner?.names.has(entry[0]))
  return owner?.supervisor.isWatching && entries.every(isOwned) ? owner.supervisor : undefined
}

/** The resources have been at work unwatched. A stub has not, and is no event emitter. */
function superviseLate(entries: readonly Entry[], options: GracefulShutdownOptions): Supervisor {
  const { supervisor } = supervise(entries, { ...options, signals: [] })
  const hasServed = ([, { value, adapter }]: Entry): boolean =>
    isSourceStage(adapter?.stage) && ('on' in Object(value) || 'server' in Object(value))
  if (entries.some(hasServed)) supervisor.lifecycle.quiet.noteEarlierWork()
  return supervisor
}

function supervise(entries: readonly Entry[], options: GracefulShutdownOptions) {
  const passed = Object.entries(options).filter(([key]) => key in CONTAINER_OPTIONS)
  const container = createContainer(Object.fromEntries(passed))
  container.register(Object.fromEntries(entries) as Record<string, Definition<any, any, any, any>>)
  const supervisor = new Supervisor(rootOf(container), options)
  const owner = { supervisor, names: new Set(entries.map(([name]) => name)) }
  for (const [, { value }] of entries)
    if (Object(value) === value) owners.set(value as object, owner)
  return { container, supervisor }
}
