const BLOCKING = /^(b[lr]pop|brpoplpush|blmove|b[lz]mpop|bzpopm(in|ax)|xread(group)?)(_|$)/i

/** Whether a command waits for data to arrive, which is no work in flight. */
export const isBlockingRead = (command: unknown): boolean => BLOCKING.test(String(command))
