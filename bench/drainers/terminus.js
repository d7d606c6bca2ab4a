import { createTerminus } from '@godaddy/terminus'

export default function install({ server, pool }) {
  createTerminus(server, { onSignal: () => pool.end(), useExit0: true })
}
