import { jetstreamManager } from '@nats-io/jetstream'
import { connect } from '@nats-io/transport-node'
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import pg from 'pg'
import { freePort } from '../test/stack/support/servers.mjs'
import { startNats, startPostgres } from './servers.js'

/** The servers, port and folder for one run at a time. A fault in one lane touches no other. */
export class Lane {
  folder = mkdtempSync(join(tmpdir(), 'winddown-soak-'))
  servers = {}
  port

  async open() {
    // PostgreSQL may run as another user.
    chmodSync(this.folder, 0o755)
    this.port = await freePort()
    this.servers.postgres = await startPostgres(this.folder)
    this.servers.nats = await startNats(this.folder)
    await this.#query('CREATE TABLE writes (kind text, id text)')
  }

  async close() {
    await Promise.all(Object.values(this.servers).map((server) => server.kill()))
    rmSync(this.folder, { recursive: true, force: true })
  }

  /** Empties the table, the stream and the files. */
  async reset() {
    for (const name of ['ledger', 'log']) writeFileSync(join(this.folder, name), '')
    await this.#query('TRUNCATE writes')
    await this.#manage(async ({ streams, consumers }) => {
      for await (const name of streams.names()) await streams.delete(name)
      await streams.add({ name: 'orders', subjects: ['orders.*'], retention: 'workqueue' })
      await consumers.add('orders', { durable_name: 'shipper', ack_policy: 'explicit' })
    })
  }

  /** What the last run has left. `queued` has the orders whose message is not acknowledged. */
  async read() {
    const lines = (name) => readFileSync(join(this.folder, name), 'utf8').split('\n').slice(0, -1)
    const { state } = await this.#manage(({ streams }) =>
      streams.info('orders', { subjects_filter: '>' }),
    )
    return {
      ledger: lines('ledger').map((line) => line.split(' ')),
      log: lines('log').map((line) => JSON.parse(line)),
      writes: (await this.#query('SELECT * FROM writes')).rows,
      queued: Object.keys(state.subjects ?? {}).map((subject) => subject.split('.')[1]),
    }
  }

  async #query(sql) {
    const client = new pg.Client(this.servers.postgres.url)
    await client.connect()
    return client.query(sql).finally(() => client.end())
  }

  async #manage(use) {
    const connection = await connect({ servers: this.servers.nats.url })
    try {
      return await use(await jetstreamManager(connection))
    } finally {
      await connection.close()
    }
  }
}
