import { rootOf } from '../awilix/container.js'
import type { Root } from '../container/scope.js'
import { start as startContainer } from '../container/start.js'
import { aFunction, checkFields } from '../fields.js'
import { isSourceStage } from '../graph/stages.js'
import type { State } from '../lifecycle/lifecycle.js'
import { parties } from './exit.js'
import { PROCESS_OPTIONS, signalNumber, Supervisor } from './supervisor.js'
import type { ProcessOptions, ShutdownHandle } from './supervisor.js'

export interface RunOptions<Cradle = unknown> extends ProcessOptions {
  /** A script's body. When it ends, the container closes and the process exits. */
  main?: (cradle: Cradle, context: { readonly signal: AbortSignal }) => unknown
}

interface Runnable<Cradle> {
  readonly cradle: Cradle
  readonly state: State
}

/** On SIGTERM, SIGINT or a crash, closes the container and exits. */
export function shutdownOnSignal(
  container: Runnable<unknown>,
  options: ProcessOptions = {},
): ShutdownHandle {
  checkFields(options, PROCESS_OPTIONS, () => 'shutdownOnSignal()')
  return new Supervisor(rootOf(container), options).handle
}

/** Does what `shutdownOnSignal` does, then starts the container. Exits if that fails. */
export async function run<Cradle>(
  container: Runnable<Cradle>,
  options: RunOptions<Cradle> = {},
): Promise<ShutdownHandle> {
  checkFields(options, { ...PROCESS_OPTIONS, main: aFunction }, () => 'run()')
  const root = rootOf(container)
  const supervisor = new Supervisor(root, options)
  const { main } = options
  if (!main) {
    await start(root, supervisor)
    if (supervisor.isWatching) supervisor.closeWhenIdle()
    return supervisor.handle
  }

  supervisor.script = runScript(root, supervisor, (signal) => main(container.cradle, { signal }))
  await supervisor.script
  // The exit would interrupt any other container's `main`.
  const scripts = [...parties].flatMap((party) => (party.isWatching && party.script) || [])
  await Promise.race([Promise.allSettled(scripts), root.lifecycle.stopped])
  await supervisor.shutdown('main ended')
  return supervisor.handle
}

export async function start(root: Root, supervisor: Supervisor): Promise<void> {
  const { lifecycle } = root
  const unguard = guard(supervisor, 'start-up')
  try {
    await startContainer(root, [])
  } catch (error) {
    if ((error as { code?: unknown }).code !== 'START_INTERRUPTED') {
      supervisor.fail()
      const isLogged = supervisor.logger && lifecycle.cause === 'failed-start'
      if (!isLogged) supervisor.logFault('started', 'Start-up failed', error)
    }
    await supervisor.shutdown('start failed', 'failed-start')
    throw error
  } finally {
    unguard()
  }
}

async function runScript(
  root: Root,
  supervisor: Supervisor,
  main: (signal: AbortSignal) => unknown,
): Promise<void> {
  const { events, work } = root.lifecycle
  const interruption = new AbortController()
  const { signal } = interruption
  const stopListening = events.on('stopping', ({ reason }) => {
    const number = signalNumber(reason)
    supervisor.fail(number ? 128 + number : 1)
    interruption.abort()
  })
  await start(root, supervisor)

  const unguard = guard(supervisor, 'main')
  const ended = Promise.resolve()
    .then(() => signal.aborted || main(signal))
    .catch((error: unknown) => {
      supervisor.fail()
      const isAbort = signal.aborted && (error as Error | undefined)?.name === 'AbortError'
      if (!isAbort) supervisor.logFault('main', 'main failed', error)
    })
  // Only servers and workers may close before `main` has ended, also in a graph without stages.
  work.addUntil(
    { describe: () => 'main', holdsSource: ({ stage }) => !isSourceStage(stage) },
    ended,
  )
  await Promise.race([ended, root.lifecycle.stopped])
  stopListening()
  unguard()
}

/**
 * While `run` is waiting for `what`, any teardown ends in an exit. So does an empty event loop,
 * on which Node would exit 0 with nothing closed. Returns a function that ends the guard.
 */
function guard(supervisor: Supervisor, what: string): () => void {
  const onStall = (): void => {
    if (!supervisor.isWatching) return
    supervisor.fail()
    supervisor.logFault(
      'stalled',
      `Nothing is left that could end ${what}: a promise never settles`,
    )
    void supervisor.shutdown(`${what} stalled`, 'idle')
  }
  const { events } = supervisor.lifecycle
  const stopListening = events.on('stopping', ({ reason }) => {
    unguard()
    if (supervisor.lifecycle.cause === 'failed-start') supervisor.fail()
    void supervisor.shutdown(reason)
  })
  const unguard = (): void => {
    stopListening()
    process.off('beforeExit', onStall)
  }
  process.on('beforeExit', onStall)
  return unguard
}
