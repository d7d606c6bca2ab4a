import { count } from '../../text.js'

/** "2 handlers, 1 request", from counts by noun. Nothing if they are all zero. */
export function listCounts(counts: Readonly<Record<string, number>>): string | undefined {
  const present = Object.entries(counts).filter(([, size]) => size > 0)
  return present.map(([noun, size]) => count(size, noun)).join(', ') || undefined
}
