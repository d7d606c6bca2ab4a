import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'

export const workloadPath = (file) =>
  fileURLToPath(new URL(`../workloads/${file}`, import.meta.url))

/** Runs a workload in a new process, with `input` as its argument, and returns what it prints. */
export async function runWorkload(file, input, limitMs = 10_000) {
  const args = [workloadPath(file), JSON.stringify(input)]
  const options = { timeout: limitMs, killSignal: 'SIGKILL' }
  try {
    const { stdout } = await promisify(execFile)(process.execPath, args, options)
    return JSON.parse(stdout)
  } catch (error) {
    throw new Error(error.killed ? `over ${limitMs / 1000} s` : summarise(error), { cause: error })
  }
}

function summarise({ stderr = '', message }) {
  if (stderr.includes('Maximum call stack size exceeded')) return 'stack overflow'
  return (/^\w*Error.*/m.exec(stderr)?.[0] ?? message.split('\n')[0]).slice(0, 80)
}
