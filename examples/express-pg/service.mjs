import express from 'express'
import { registerGracefulShutdown } from 'winddown'

/** Serves notes from `pool`. On SIGTERM or SIGINT it drains, ends the pool and exits. */
export function serve({ pool, port, host, logger = console }) {
  const app = express()

  app.get('/notes', async (_request, response) => {
    const { rows } = await pool.query('SELECT id, text FROM notes ORDER BY id DESC LIMIT 100')
    response.json(rows)
  })

  app.post('/notes', express.json(), async (request, response) => {
    const text = request.body?.text
    if (typeof text !== 'string') return response.status(400).json({ error: 'text is required' })
    const { rows } = await pool.query('INSERT INTO notes (text) VALUES ($1) RETURNING id', [text])
    response.status(201).json(rows[0])
  })

  const server = app.listen(port, host)
  const handle = registerGracefulShutdown({ server, pool, logger, timeoutMs: 10_000 })
  app.get('/readyz', handle.probes.readiness)
  return { server, handle }
}
