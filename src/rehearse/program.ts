import { spawn, type ChildProcessByStdio } from 'node:child_process'
import { once } from 'node:events'
import type { Readable } from 'node:stream'
import { show } from '../text.js'
import { RehearsalError } from './error.js'
import { Family } from './family.js'
import type { RehearseOptions } from './options.js'
import { Tail } from './tail.js'
import { within } from './waiting.js'

export interface Exit {
  readonly code: number | null
  readonly signal: NodeJS.Signals | null
  /** On the clock of `performance.now()`. */
  readonly at: number
}

type Child = ChildProcessByStdio<null, Readable, Readable>

/** A running command: the service, or a check. Always end it with `kill()`. */
export class Program {
  readonly pid: number
  readonly exited: Promise<Exit>
  exit: Exit | undefined
  readonly #child: Child
  readonly #family: Family
  readonly #tail = new Tail()
  readonly #outputEnded: Promise<unknown>
  #killed: Promise<void> | undefined

  static async launch(
    [file, ...args]: readonly string[],
    { cwd, env }: Pick<RehearseOptions, 'cwd' | 'env'>,
  ): Promise<Program> {
    const child = spawn(file!, args, {
      cwd,
      env: { ...process.env, ...env },
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    })
    if (child.pid !== undefined) return new Program(child)
    const [{ code }] = await once(child, 'error')
    const hint = file!.includes(' ') ? ' Give the command as separate words, with no quotes.' : ''
    throw new RehearsalError(`Could not start ${show(file)} (${code}).${hint}`)
  }

  private constructor(child: Child) {
    this.#child = child
    this.pid = child.pid!
    this.#family = new Family(this.pid)
    this.#tail.follow(child.stdout)
    this.#tail.follow(child.stderr)
    this.#outputEnded = new Promise((resolve) => child.on('close', resolve))
    this.exited = new Promise((resolve) => {
      child.on('exit', (code, signal) => {
        resolve((this.exit = { code, signal, at: performance.now() }))
      })
    })
  }

  get output(): string[] {
    return this.#tail.lines
  }

  /** The names of its own process, if that still runs, and of the others that it started. */
  names(): { own?: string; others: string[] } {
    const members = this.#family.look()
    return {
      own: members.find(({ pid }) => pid === this.pid)?.name,
      others: members.filter(({ pid }) => pid !== this.pid).map(({ name }) => name),
    }
  }

  /** Signals this one process, as a platform does. */
  signal(name: NodeJS.Signals): void {
    this.#child.kill(name)
  }

  /** Kills it and all that it started, and reads the rest of its output. */
  kill(): Promise<void> {
    return (this.#killed ??= this.#killAll())
  }

  async #killAll(): Promise<void> {
    await this.#family.kill()
    await within(1000, this.#outputEnded)
    this.#child.stdout.destroy()
    this.#child.stderr.destroy()
  }
}

export function describeExit({ code, signal }: Exit): string {
  return signal ? `died of ${signal}` : `exited with code ${code}`
}
