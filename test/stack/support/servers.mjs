import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Redis } from 'ioredis'
import { eventually, findProgram, launch, runToEnd, untilPrinted } from './programs.mjs'

export const host = '127.0.0.1'

let nextPort = 10_000 + Math.floor(Math.random() * 15_000)

/**
 * Below the range from which the system hands out ports, so that no other connection can take
 * this one while its server is down.
 */
export async function freePort() {
  const port = nextPort++
  const server = createServer().listen(port, host)
  try {
    await once(server, 'listening')
  } catch (error) {
    if (error.code === 'EADDRINUSE') return freePort()
    throw error
  }
  await once(server.close(), 'close')
  return port
}

export const scratchFolder = () => mkdtempSync(join(tmpdir(), 'winddown-stack-'))

/** `freeze()` leaves connections open and unanswered; `kill()` resets them and refuses more. */
export function control(program, folder, signal = program.kill) {
  return {
    freeze: () => signal('SIGSTOP'),
    thaw: () => signal('SIGCONT'),
    async kill() {
      if (program.isRunning()) signal('SIGKILL')
      await program.exited
      rmSync(folder, { recursive: true, force: true })
    },
  }
}

export async function startRedis({ port, args = [] } = {}) {
  port ??= await freePort()
  const folder = scratchFolder()
  const settings = ['--bind', host, '--port', port, '--dir', folder, '--save', '', ...args]
  const program = launch(findProgram('redis-server'), settings)
  await untilPrinted(program, 'Ready to accept connections')
  return { host, port, url: `redis://${host}:${port}`, ...control(program, folder) }
}

export async function startRedisCluster() {
  const slots = [
    [0, 5460],
    [5461, 10_922],
    [10_923, 16_383],
  ]
  const nodes = []
  for (const range of slots) {
    const busPort = await freePort()
    const node = await startRedis({ args: ['--cluster-enabled', 'yes', '--cluster-port', busPort] })
    const admin = new Redis(node.url)
    await admin.cluster('ADDSLOTSRANGE', ...range)
    for (const other of nodes) await admin.cluster('MEET', host, other.port, other.busPort)
    nodes.push({ ...node, busPort, admin })
  }
  for (const { admin } of nodes) {
    await eventually(async () => (await admin.cluster('INFO')).includes('cluster_state:ok'))
    await admin.quit()
  }
  return { ...together(nodes), isCluster: true }
}

/** The address is that of the master, which the sentinel knows as `main`. */
export async function startRedisSentinel() {
  const master = await startRedis()
  const [port, folder] = [await freePort(), scratchFolder()]
  const config = join(folder, 'sentinel.conf')
  const monitor = `sentinel monitor main ${host} ${master.port} 1`
  writeFileSync(config, [`bind ${host}`, `port ${port}`, `dir ${folder}`, monitor].join('\n'))
  const program = launch(findProgram('redis-server'), [config, '--sentinel'])
  await untilPrinted(program, '+monitor')
  return { ...together([master, control(program, folder)]), sentinel: { host, port } }
}

/** Several servers that are controlled as one, with the address of the first. */
function together(servers) {
  const onAll = (action) => () => Promise.all(servers.map((server) => server[action]()))
  return { ...servers[0], freeze: onAll('freeze'), thaw: onAll('thaw'), kill: onAll('kill') }
}

export async function startPostgres() {
  const port = await freePort()
  const folder = scratchFolder()
  const options = { cwd: folder }
  // PostgreSQL refuses to run as root.
  if (process.getuid() === 0) {
    options.uid = Number(execFileSync('id', ['-u', 'nobody']))
    options.gid = Number(execFileSync('id', ['-g', 'nobody']))
    chownSync(folder, options.uid, options.gid)
  }
  const data = ['-D', join(folder, 'data')]
  const init = ['--username=test', '--auth=trust', '--no-sync', '--no-locale', '--encoding=UTF8']
  await runToEnd(findProgram('initdb'), [...data, ...init], options)
  const settings = ['-h', host, '-p', port, '-k', '', '-F']
  const program = launch(findProgram('postgres'), [...data, ...settings], options)
  await untilPrinted(program, 'ready to accept connections')

  // Each connection is served by a child of the server, in a process group of its own.
  function signalAll(signal) {
    program.kill('SIGSTOP')
    const children = execFileSync('pgrep', ['-P', program.pid], { encoding: 'utf8' })
    for (const pid of children.trim().split('\n')) process.kill(Number(pid), signal)
    if (signal === 'SIGSTOP') return
    // After a SIGKILL of its own, the server would leave its shared memory behind.
    if (signal === 'SIGKILL') program.kill('SIGQUIT')
    program.kill('SIGCONT')
  }
  return {
    host,
    port,
    url: `postgres://test@${host}:${port}/postgres`,
    ...control(program, folder, signalAll),
  }
}

/** With retries off, any request that reaches a closed replica is an error to its client. */
export async function startHaproxy(replicaPorts) {
  const [port, statsPort] = [await freePort(), await freePort()]
  const folder = scratchFolder()
  const config = join(folder, 'haproxy.cfg')
  writeFileSync(
    config,
    `global
  maxconn 200
defaults
  mode http
  retries 0
  timeout connect 5s
  timeout client 30s
  timeout server 30s
  timeout check 5s
listen stats
  bind ${host}:${statsPort}
  stats uri /
listen replicas
  bind ${host}:${port}
  balance roundrobin
  option httpchk GET /readyz
  default-server check inter 200ms fall 1 rise 1
${replicaPorts.map((replica) => `  server ${replica} ${host}:${replica}\n`).join('')}`,
  )
  const program = launch(findProgram('haproxy'), ['-db', '-f', config])

  /** One row of HAProxy's statistics, by column name; nothing while it is still starting. */
  async function stats(replicaPort) {
    if (!program.isRunning()) throw new Error(`HAProxy has ended:\n${program.output}`)
    const reply = await fetch(`http://${host}:${statsPort}/;csv`).catch(() => undefined)
    if (!reply) return undefined
    const [names, ...rows] = (await reply.text()).split('\n').map((line) => line.split(','))
    const row = rows.find((cells) => cells[1] === String(replicaPort))
    return Object.fromEntries(names.map((name, column) => [name, row[column]]))
  }
  return { port, stats, ...control(program, folder) }
}
