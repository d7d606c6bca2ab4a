import type { AttachContext } from '../../../lifecycle/adapter.js'
import { noop } from '../../../lifecycle/async.js'
import { count } from '../../../text.js'
import { AbandonedHandlers } from './abandoned.js'
import { isLeavingCluster, type Divert } from './closer.js'
import type { ConnectionListener } from './connection.js'
import { describeRequests } from './exchange.js'
import type { NodeServer } from './internals.js'
import { limitsOf, type HttpOptions, type Limits } from './limits.js'
import { Losses } from './losses.js'
import { Ports } from './ports.js'
import { Sweeper } from './sweeper.js'
import { Traffic } from './traffic.js'

const SWEEP_MS = 5
const NOTE_EVERY_MS = 1

/**
 * Takes one or more servers out of service without losing a request, in three steps:
 *
 * 1. `shed`: replies tell clients to go elsewhere.
 * 2. `stop`: the ports are shut, and idle connections end after their grace.
 * 3. `finish`: once ordinary requests are done, event streams end, and then upgraded sockets.
 */
export class Drain {
  readonly limits: Limits
  readonly #context: AttachContext
  readonly #ports: Ports
  readonly #releases: (() => void)[] = []
  readonly #losses = new Losses()
  readonly #abandoned: AbandonedHandlers
  readonly #traffic: Traffic

  /** Created by `stop`. */
  #sweeper: Sweeper | undefined
  #timer: NodeJS.Timeout | undefined
  #finishingAt = 0
  /** True in the tick in which it took over a listening server, whose earlier requests it missed. */
  #justAdopted = false
  #onSpent: (() => void) | undefined
  #onOver: (() => void) | undefined
  #finished: Promise<void> | undefined
  #over = false

  constructor(
    options: HttpOptions,
    context: AttachContext,
    onUnfinished?: ConnectionListener['onUnfinished'],
  ) {
    this.limits = limitsOf(options, context.timeoutMs)
    this.#context = context
    this.#abandoned = new AbandonedHandlers(this.limits, {
      onEnded: () => context.noteWork(),
      onForgotten: (request, gaveUp) => {
        if (gaveUp && this.stopped) this.#losses.add('handler', request)
        this.#settleIfDone()
      },
    })
    this.#traffic = new Traffic({
      onWork: seldom(() => context.noteWork()),
      onAbandoned: (exchange) => {
        if (!this.#over) this.#abandoned.add(exchange)
      },
      onUnfinished,
      onLost: (kind, request) => this.#losses.add(kind, request),
      onDisconnect: () => this.#settleIfDone(),
    })
    this.#ports = new Ports(
      {
        limitMs: this.limits.acceptMs,
        stirredAt: () => this.#traffic.pace.stirredAt,
        onOverrun: () => this.#losses.add('queue'),
        onServed: () => this.#sweep(),
      },
      () => this.#settleIfDone(),
    )
  }

  get stopped(): boolean {
    return this.#sweeper !== undefined
  }

  watch(server: NodeServer, divert: Divert): void {
    this.#ports.add(server, (callback) => {
      if (isLeavingCluster()) this.stop()
      return divert(callback)
    })
    this.#releases.push(this.#traffic.watch(server))
    this.#justAdopted ||= server.listening
    void Promise.resolve().then(() => (this.#justAdopted = false))
    if (this.stopped) this.#shut()
  }

  shed(): void {
    if (this.#justAdopted) this.#context.noteWork()
    this.#justAdopted = false
    this.#traffic.shed()
  }

  stop(): void {
    if (this.stopped) return
    this.#sweeper = new Sweeper(this.limits, this.#losses, (it) => this.#abandoned.addCut(it))
    this.#shut()
    this.shed()
    this.#sweep()
  }

  /** Stops, and resolves when no client is expected to send another request. */
  lastRequest(): Promise<void> {
    this.stop()
    return new Promise((resolve) => {
      this.#onSpent = resolve
      this.#sweep()
    })
  }

  /** Stops, and resolves when the last connection and the last handler are done. */
  finish(): Promise<void> {
    this.stop()
    if (!this.#finished) {
      this.#finishingAt = performance.now()
      this.#shut()
      this.#finished = new Promise<void>((resolve) => (this.#onOver = resolve)).then(() => {
        if (this.#ports.failure) throw this.#ports.failure.error
      })
      this.#sweep()
    }
    return this.#finished
  }

  force(): void {
    this.finish().catch(noop) // Whoever called `finish` first has the error.
    this.#ports.stopAccepting()
    this.#settle()
    for (const connection of this.#traffic.connections()) connection.destroy()
  }

  pending(): string | undefined {
    const inFlight = this.#traffic.connections().flatMap((connection) => connection.exchanges())
    const requests = [...inFlight, ...this.#abandoned.requests()]
    if (requests.length > 0) return describeRequests(requests)
    const open = this.#ports.openSockets
    return open > 0 ? count(open, 'connection') : undefined
  }

  #shut(): void {
    this.#traffic.sparingSessions(() => this.#ports.shut())
  }

  /** Only what depends on time is polled. The end itself comes from an event, without delay. */
  #sweep(): void {
    clearTimeout(this.#timer)
    const sweeper = this.#sweeper!
    const connections = this.#traffic.connections()
    const now = performance.now()
    sweeper.endIdle(connections, now, this.#ports.sending)
    if (!this.#ports.isAccepting) {
      if (this.#finished && !this.#abandoned.hasOrdinary) {
        sweeper.endLongLived(connections, now, this.#finishingAt)
      }
      if (this.#onSpent && connections.every((it) => sweeper.isSpent(it, now))) this.#onSpent()
    }
    this.#settleIfDone()
    if (this.#over || this.#traffic.size + this.#abandoned.size === 0) return
    this.#timer = setTimeout(() => {
      sweeper.sweptAt = now
      this.#sweep()
    }, SWEEP_MS)
    if (!this.#finished && !this.#onSpent) this.#timer.unref()
  }

  #settleIfDone(): void {
    if (!this.stopped || this.#traffic.size > 0 || this.#ports.isAccepting) return
    this.#onSpent?.()
    if (!this.#finished || this.#abandoned.size > 0) return
    if (this.#ports.areDone) this.#settle()
  }

  #settle(): void {
    if (this.#over) return
    this.#over = true
    clearTimeout(this.#timer)
    this.#abandoned.clear()
    this.#ports.release()
    for (const release of this.#releases) release()
    for (const loss of this.#losses.describe()) this.#context.cut(loss)
    this.#onSpent?.()
    this.#onOver?.()
  }
}

/** Calls `note` at most once a millisecond, because each call reads the clock. */
function seldom(note: () => void): (now: number) => void {
  let notedAt = -Infinity
  return (now) => {
    if (Math.abs(now - notedAt) < NOTE_EVERY_MS) return
    notedAt = now
    note()
  }
}
