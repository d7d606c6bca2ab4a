import type { NodeSocket } from './internals.js'

const scratch = Buffer.alloc(1)

/**
 * Asks the kernel whether an HTTP/1 socket has input that Node has not read. Node reads once in each
 * turn of the event loop, so what it knows can be as old as the longest callback.
 *
 * Node cannot peek. So this takes one byte and passes it on, and Node reads the rest as usual.
 */
export function hasUnreadInput(socket: NodeSocket): boolean {
  // A socket has no parser until its TLS handshake is over.
  const byte = socket.parser && !socket.isPaused() && takeByte(socket)
  if (!byte) return false
  // In a tick of its own, because the byte may complete a request whose handler throws.
  process.nextTick(() => {
    if (socket.destroyed) return
    if (socket._handle?.receive) socket._handle.receive(byte)
    else socket.emit('data', byte)
  })
  return true
}

/** Reads a byte straight from the kernel, if there is one. Windows gives no `fd` to read from. */
export function takeByte(socket: NodeSocket): Buffer | undefined {
  const fd = socket._handle?.fd ?? -1
  if (fd < 0) return undefined
  // An empty socket throws EAGAIN, and thousands of stack traces would delay the exit.
  const { stackTraceLimit } = Error
  Reflect.set(Error, 'stackTraceLimit', 0)
  try {
    const length = process.getBuiltinModule('node:fs').readSync(fd, scratch, 0, 1, null)
    return length > 0 ? Buffer.from(scratch) : undefined
  } catch {
    return undefined
  } finally {
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit)
  }
}
