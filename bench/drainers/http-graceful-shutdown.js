import gracefulShutdown from 'http-graceful-shutdown'

export default function install({ server, pool }) {
  gracefulShutdown(server, { onShutdown: () => pool.end() })
}
