import { createContainer } from 'winddown'

/** Starts a container around one instance. `stop()` resolves with the report. */
export async function contain(value, adapter, options) {
  const container = createContainer({ logger: false, ...options })
  const warnings = []
  container.on('warning', ({ message }) => warnings.push(message))
  const stopped = new Promise((resolve) => container.on('stopped', ({ report }) => resolve(report)))
  await container.register('subject', { value, adapter }).start()
  const stop = () =>
    container.dispose().then(
      () => stopped,
      () => stopped,
    )
  return { container, warnings, stopped, stop }
}

/** A report's `cut` as one text. */
export const cutOf = (report) => (report.cut ? JSON.stringify(report.cut) : '')
