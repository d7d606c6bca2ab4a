import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { PGlite } from '@electric-sql/pglite'
import { adapters, createContainer, run } from 'winddown'
import { Transaction } from './transaction.mjs'

const container = createContainer()
  .register('db', {
    create: () => PGlite.create(),
    start: (db) =>
      db.exec(`
        create table accounts (name text primary key, balance int not null check (balance >= 0));
        insert into accounts values ('checking', 100), ('savings', 0)`),
    dispose: (db) => db.close(),
    stage: 'database',
  })
  .register('transaction', {
    lifetime: 'scoped',
    dependsOn: ['db'],
    create: ({ db }) => Transaction.begin(db),
    dispose: (transaction) => transaction.rollback(),
  })
  .register('accounts', {
    lifetime: 'scoped',
    dependsOn: ['transaction'],
    create: ({ transaction }) => ({
      add: (name, amount) =>
        transaction.query('update accounts set balance = balance + $2 where name = $1', [
          name,
          amount,
        ]),
      async balances() {
        const { rows } = await transaction.query('select * from accounts order by name')
        return Object.fromEntries(rows.map(({ name, balance }) => [name, balance]))
      },
    }),
  })
  .register('server', {
    create: () => createServer(serve),
    start: (server) => server.listen(Number(process.env.PORT ?? 3000), '127.0.0.1'),
    adapter: adapters.http(),
  })

function serve(request, response) {
  const scope = container.createScope()
  // 'close' also comes if the client leaves, under a running handler. That is safe only because a
  // Transaction refuses all use once it has ended.
  response.once('close', () => void scope.dispose().catch(console.error))
  handle(request, scope).then(
    (body) => response.end(`${JSON.stringify(body)}\n`),
    (error) => {
      console.log(`failed: ${error.message}`)
      response.writeHead(500).end()
    },
  )
}

async function handle(request, scope) {
  const accounts = await scope.resolveAsync('accounts')
  if (request.method === 'POST') {
    await accounts.add('checking', -10)
    console.log('debited')
    await sleep(1000) // Stands for a slow call, such as a fraud check.
    await accounts.add('savings', 10)
  }
  const balances = await accounts.balances()
  // Before the reply, so that a client is never told of a transfer that then fails to commit.
  await scope.resolve('transaction').commit()
  return balances
}

await run(container)
console.log(`listening on http://127.0.0.1:${container.resolve('server').address().port}`)
