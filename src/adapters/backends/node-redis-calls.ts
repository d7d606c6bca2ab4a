import { EventEmitter } from 'node:events'
import { InFlight, type Method } from '../kit/index.js'
import { isBlockingRead } from './redis-commands.js'

/** Besides the commands, what sends them: raw commands, transactions and leases. */
const SENDERS = [
  'sendCommand',
  'multiExecutor',
  '_executeMulti',
  '_executePipeline',
  'executeIsolated',
  'execute',
  'use',
]

/**
 * Counts a node-redis client's commands, as it shows no queue. Versions and kinds of client share
 * no method that all commands pass through, so each command gets a wrapper.
 */
export function countCommands(client: object): { commands: InFlight; blocking: InFlight } {
  const commands = new InFlight('command')
  const blocking = new InFlight('command')
  // From version 5, a client and those that withTypeMapping() makes of it inherit from `_self`.
  const self = (client as { _self?: object })._self ?? client
  const methods: Record<string, Method> = Object.getPrototypeOf(self)
  const wrappers: Record<string, Method> = Object.create(methods)
  let isCounted = false

  function send(this: unknown, name: string, args: unknown[]): unknown {
    // A command may call sendCommand() in its turn.
    isCounted = true
    try {
      return methods[name]!.apply(this, args)
    } finally {
      isCounted = false
    }
  }
  const [sendCommand, sendBlocking] = [commands.counting(send), blocking.counting(send)]

  for (const name of [...commandsIn(methods), ...SENDERS.filter((name) => name in methods)]) {
    const blocks = isBlockingRead(name)
    wrappers[name] = function (...args) {
      if (isCounted) return methods[name]!.apply(this, args)
      const isRead =
        blocks || (name === 'sendCommand' && isBlockingRead(args.find(Array.isArray)?.[0]))
      return (isRead ? sendBlocking : sendCommand).call(this, name, args)
    }
  }
  Object.setPrototypeOf(self, wrappers)
  return { commands, blocking }
}

/** Commands are assigned to the prototype, which makes them enumerable, unlike a class's methods. */
function* commandsIn(methods: object): Generator<string> {
  for (const name in methods) {
    if (name in EventEmitter.prototype) continue
    if (name !== 'Multi' && typeof Reflect.get(methods, name) === 'function') yield name
  }
}
