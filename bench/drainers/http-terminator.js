import { createHttpTerminator } from 'http-terminator'

export default function install({ server, pool }) {
  const terminator = createHttpTerminator({ server })
  async function shutDown() {
    await terminator.terminate()
    await pool.end()
    process.exit(0)
  }
  process.once('SIGTERM', () => void shutDown())
}
