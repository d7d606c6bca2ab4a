import type { ChildProcess } from 'node:child_process'
import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { isRunning } from '../../process-table.js'
import { count } from '../../text.js'
import { defineAdapter, has, until } from '../kit/index.js'
import { Descendants } from './descendants.js'

/** What `spawn`, `fork`, `exec` and `execFile` return. */
export interface ChildProcessLike {
  kill(signal?: NodeJS.Signals): unknown
  readonly exitCode: number | null
}

export interface ChildProcessOptions {
  /** What asks it to stop. Default: SIGTERM. With `false` it is left to finish by itself. */
  readonly signal?: NodeJS.Signals | false
}

const signals = () => process.getBuiltinModule('node:os').constants.signals

function attach(
  child: ChildProcess,
  context: AttachContext,
  { signal: stopSignal = 'SIGTERM' }: ChildProcessOptions,
): Attachment {
  const descendants = new Descendants(child)
  const hasOutput = () => [child.stdout, child.stderr].some((pipe) => pipe?.readable)
  const ending = () =>
    new Error(`${child.spawnfile} ended with ${child.signalCode ?? `code ${child.exitCode}`}`)
  let disposing = false

  function onExit(): void {
    if (disposing || child.killed || child.exitCode === 0) return
    // Ctrl-C reaches the child too, ahead of its turn.
    if (context.stopping.aborted) context.cut(`${ending().message} before its turn`)
    else context.fail(ending())
  }
  child.once('exit', onExit)
  // A process that could not be spawned has no id, and emits no 'exit'.
  if (child.pid === undefined) child.once('error', context.fail)

  return {
    async dispose({ signal }) {
      disposing = true
      if (child.pid === undefined) return
      const wasRunning = isRunning(child)
      descendants.find()
      if (stopSignal) child.kill(stopSignal)
      await until(() => !isRunning(child), signal)
      // A shell dies without passing the signal on.
      if (stopSignal) descendants.kill(stopSignal)
      await until(() => descendants.running === 0 && !hasOutput(), signal)
      const obeyed = stopSignal ? [0, stopSignal, 128 + signals()[stopSignal]] : [0]
      if (wasRunning && !obeyed.includes(child.signalCode ?? child.exitCode!)) throw ending()
    },

    force() {
      descendants.find()
      const left = Number(isRunning(child)) + descendants.running
      if (left > 0) context.cut(`the work of ${count(left, 'killed program')}`)
      child.kill('SIGKILL')
      descendants.kill('SIGKILL')
      for (const pipe of child.stdio) pipe?.destroy()
    },

    check: () => isRunning(child) || (!stopSignal && child.exitCode === 0),
    pending: () =>
      isRunning(child) ? `process ${child.pid}` : `what process ${child.pid} started`,
  }
}

/** Signals a child process, waits for it and its output, and kills it if time runs out. */
export const childProcess = defineAdapter<ChildProcessLike, ChildProcessOptions>({
  name: 'adapters.childProcess',
  stage: 'service',
  options: {
    signal: (value) =>
      value === false || Object.hasOwn(signals(), value as string)
        ? undefined
        : "the name of a signal, such as 'SIGINT', or false",
  },
  closesWith: ['kill'],
  kinds: [
    { label: 'a child process', recognises: (thing) => has(thing, 'kill', 'spawnfile'), attach },
  ],
})
