import { expect } from 'chai'
import { Client, Pool } from 'pg'
import { adapters } from 'winddown'
import { attach, expectPending, ignore, leavingNothing, rejection } from './support/hooks.mjs'
import { eventually } from './support/programs.mjs'
import { startPostgres } from './support/servers.mjs'

const manage = (instance) => attach(adapters.pg(), instance)

describe('adapters.pg()', () => {
  let postgres, admin
  const createPool = (options) => new Pool({ connectionString: postgres.url, ...options })
  const stored = async () => (await admin.query('SELECT count(*)::int FROM notes')).rows[0].count

  async function beginInsert(client) {
    await client.query('BEGIN')
    await client.query('INSERT INTO notes VALUES (1)')
    return client
  }

  before(async () => {
    postgres = await startPostgres()
    admin = new Client(postgres.url)
    await admin.connect()
    await admin.query('CREATE TABLE notes (id int)')
  })
  // TRUNCATE waits for a lock, so it also shows that no transaction was left open.
  afterEach(() => (postgres.thaw(), admin.query('TRUNCATE notes')))
  after(() => admin.end().then(postgres.kill))

  it(
    'first runs the queries that wait for a client',
    leavingNothing(async () => {
      const pool = createPool({ max: 2 })
      const queries = Array.from({ length: 20 }, () => pool.query('INSERT INTO notes VALUES (1)'))
      const hooks = manage(pool)
      expect(hooks.pending()).to.equal('2 clients checked out, 18 waiting')
      await hooks.dispose()
      expect(await stored()).to.equal(20)
      await Promise.all(queries)
    }),
  )

  it(
    'waits for a client in a transaction',
    leavingNothing(async () => {
      const pool = createPool()
      const client = await beginInsert(await pool.connect())
      const hooks = manage(pool)
      const disposed = hooks.dispose()
      await expectPending(disposed)
      expect(hooks.pending()).to.equal('1 client checked out')
      await client.query('COMMIT')
      client.release()
      await disposed
      expect(await stored()).to.equal(1)
    }),
  )

  it(
    'rolls a transaction back by force, and its holder can still release the client',
    leavingNothing(async () => {
      const pool = createPool()
      const { client, done } = await new Promise((resolve) => {
        pool.connect((_error, client, done) => resolve({ client, done }))
      })
      await beginInsert(client)
      const hooks = manage(pool)
      const disposed = hooks.dispose()
      await expectPending(disposed)
      await hooks.force()
      await disposed
      expect(pool).to.include({ ended: true, totalCount: 0 })
      expect(await rejection(client.query('COMMIT'))).to.be.an('error')
      done()
      expect(await stored()).to.equal(0)
    }),
  )

  it(
    'is clean when the pool has ended',
    leavingNothing(async () => {
      const pool = createPool()
      await pool.query('SELECT 1')
      await pool.end()
      await manage(pool).dispose()
    }),
  )

  it('waits for an end() that something else began', async () => {
    const pool = createPool()
    const client = await pool.connect()
    void pool.end()
    const disposed = manage(pool).dispose()
    await expectPending(disposed)
    client.release()
    await disposed
    expect(pool.ended).to.equal(true)
  })

  it(
    'leaves no idle socket to a frozen server',
    leavingNothing(async () => {
      const pool = createPool()
      await pool.query('SELECT 1')
      postgres.freeze()
      await manage(pool).dispose()
    }),
  )

  it(
    'forces running, connecting and waiting queries when the server is frozen',
    leavingNothing(async () => {
      const pool = createPool({ max: 2 })
      await pool.query('SELECT 1')
      postgres.freeze()
      const running = rejection(pool.query('SELECT 1'))
      await eventually(() => pool.idleCount === 0)
      const waiting = [pool.query('SELECT 2'), pool.query('SELECT 3'), pool.connect()].map(
        rejection,
      )
      const hooks = manage(pool)
      await expectPending(hooks.dispose())
      await hooks.force()
      expect(await running).to.be.an('error')
      for (const error of await Promise.all(waiting)) expect(error.message).to.include('by force')
      await eventually(() => pool.ended)
    }),
  )

  it(
    'is clean when the server has died',
    leavingNothing(async () => {
      const doomed = await startPostgres()
      const pool = new Pool({ connectionString: doomed.url }).on('error', ignore)
      await pool.query('SELECT 1')
      await doomed.kill()
      await manage(pool).dispose()
      expect(pool.ended).to.equal(true)
    }),
  )

  describe('on a single Client', () => {
    async function connect() {
      const client = new Client(postgres.url)
      await client.connect()
      return client
    }

    it(
      'lets a running query finish',
      leavingNothing(async () => {
        const client = await connect()
        const query = client.query('INSERT INTO notes SELECT 1 FROM pg_sleep(0.1)')
        const hooks = manage(client)
        expect(hooks.pending()).to.equal('1 query')
        await hooks.dispose()
        expect(await query).to.include({ rowCount: 1 })
        expect(hooks.pending()).to.equal(undefined)
      }),
    )

    it(
      'is clean when it never connected, or has ended',
      leavingNothing(async () => {
        await manage(new Client(postgres.url)).dispose()
        const client = await connect()
        await client.end()
        await manage(client).dispose()
      }),
    )

    it(
      'forces a query that a frozen server never answers',
      leavingNothing(async () => {
        const client = await connect()
        postgres.freeze()
        const failure = rejection(client.query('SELECT 1'))
        const hooks = manage(client)
        await expectPending(hooks.dispose())
        await hooks.force()
        expect(await failure).to.be.an('error')
      }),
    )
  })
})
