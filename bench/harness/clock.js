/** Milliseconds on a clock that processes share. */
export const now = () => performance.timeOrigin + performance.now()
