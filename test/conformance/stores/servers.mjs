import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir, userInfo } from 'node:os'
import { join } from 'node:path'
import {
  eventually,
  findProgram,
  launch,
  runToEnd,
  untilPrinted,
} from '../../stack/support/programs.mjs'
import { freePort, host } from '../../stack/support/servers.mjs'
import { load } from '../harness/libraries.mjs'

const scratchFolder = () => mkdtempSync(join(tmpdir(), 'winddown-stores-'))

const killer = (program, folder) => async () => {
  program.kill('SIGKILL')
  await program.exited
  rmSync(folder, { recursive: true, force: true })
}

export async function startMariadb() {
  const [port, folder] = [await freePort(), scratchFolder()]
  const common = [
    '--no-defaults',
    `--datadir=${folder}`,
    `--user=${userInfo().username}`,
    '--innodb-log-file-size=8M',
    '--innodb-flush-log-at-trx-commit=0',
  ]
  await runToEnd(findProgram('mariadb-install-db'), common)
  const address = [`--bind-address=${host}`, `--port=${port}`, `--socket=${join(folder, 'socket')}`]
  const program = launch(findProgram('mariadbd'), [...common, ...address, '--skip-grant-tables'])
  await untilPrinted(program, 'ready for connections')
  return { host, port, url: `mysql://test@${host}:${port}/test`, kill: killer(program, folder) }
}

/** A replica set of one, as transactions and change streams need a replica set. */
export async function startMongodb() {
  const [port, folder] = [await freePort(), scratchFolder()]
  const address = ['--bind_ip', host, '--port', port, '--nounixsocket']
  const program = launch(findProgram('mongod'), [
    ...address,
    '--dbpath',
    folder,
    '--replSet',
    'rs',
    '--quiet',
  ])
  await untilPrinted(program, 'Waiting for connections')
  // Without directConnection, a client would learn the server's address and pass the relay by.
  const url = `mongodb://${host}:${port}/test?directConnection=true&w=1`
  const client = new (load('mongodb').MongoClient)(url)
  const admin = client.db('admin')
  await admin.command({
    replSetInitiate: { _id: 'rs', members: [{ _id: 0, host: `${host}:${port}` }] },
  })
  await eventually(async () => (await admin.command({ hello: 1 })).isWritablePrimary)
  await client.close()
  return { host, port, url, kill: killer(program, folder) }
}
