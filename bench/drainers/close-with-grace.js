import closeWithGrace from 'close-with-grace'

export default function install({ server, fastify, pool }) {
  closeWithGrace(async () => {
    await (fastify ? fastify.close() : new Promise((resolve) => server.close(resolve)))
    await pool.end()
  })
}
