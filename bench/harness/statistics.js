export const sum = (values) => values.reduce((total, value) => total + value, 0)

/** NaN if there are no values. */
export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2
}

/** Returns a function that draws integers from 0 up to, but not including, its argument. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1)
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * limit)
  }
}
