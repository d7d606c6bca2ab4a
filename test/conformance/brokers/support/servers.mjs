import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { findProgram, launch, untilPrinted } from '../../../stack/support/programs.mjs'
import { control, freePort, host, scratchFolder } from '../../../stack/support/servers.mjs'

/** The script that Debian puts on the PATH switches to another user, and drops our settings. */
const DEBIAN_RABBITMQ = '/usr/lib/rabbitmq/bin/rabbitmq-server'

/** With JetStream. */
export async function startNats({ port } = {}) {
  port ??= await freePort()
  const folder = scratchFolder()
  const program = launch(findProgram('nats-server'), ['-a', host, '-p', port, '-js', '-sd', folder])
  await untilPrinted(program, 'Server is ready')
  return { host, port, url: `nats://${host}:${port}`, ...control(program, folder) }
}

export async function startRabbit() {
  const [port, epmdPort, distPort] = [await freePort(), await freePort(), await freePort()]
  const folder = scratchFolder()
  const inFolder = (name) => join(folder, name)
  writeFileSync(inFolder('rabbitmq.conf'), `listeners.tcp.1 = ${host}:${port}\n`)
  writeFileSync(inFolder('plugins'), '[].\n')

  // Erlang's name server. Left to itself, Erlang starts one that outlives the test.
  const epmd = launch(findProgram('epmd'), ['-d', '-address', host, '-port', epmdPort])
  await untilPrinted(epmd, 'epmd running')
  const script = existsSync(DEBIAN_RABBITMQ) ? DEBIAN_RABBITMQ : findProgram('rabbitmq-server')
  const program = launch(script, [], {
    cwd: folder,
    env: {
      HOME: folder,
      ERL_EPMD_ADDRESS: host,
      ERL_EPMD_PORT: epmdPort,
      // The script then becomes the server, so that a signal reaches it.
      RABBITMQ_ALLOW_INPUT: 'true',
      RABBITMQ_NODENAME: `rabbit${port}@localhost`,
      RABBITMQ_DIST_PORT: distPort,
      RABBITMQ_MNESIA_BASE: inFolder('data'),
      RABBITMQ_LOG_BASE: inFolder('log'),
      RABBITMQ_PID_FILE: inFolder('pid'),
      RABBITMQ_ENABLED_PLUGINS_FILE: inFolder('plugins'),
      RABBITMQ_CONFIG_FILE: inFolder('rabbitmq.conf'),
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS:
        '-noinput +S 1 +sbwt none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}',
    },
  })
  await untilPrinted(program, 'completed with')
  const server = control(program, folder)
  async function kill() {
    await server.kill()
    epmd.kill('SIGKILL')
    await epmd.exited
  }
  return { host, port, url: `amqp://${host}:${port}`, ...server, kill }
}

/** librdkafka's mock cluster, which lives inside a kcat. It picks its own port and ignores `-b`. */
export async function startKafka() {
  const settings = ['-X', 'test.mock.num.brokers=1', '-X', 'allow.auto.create.topics=true']
  const unused = `${host}:${await freePort()}`
  const program = launch(findProgram('kcat'), ['-C', '-b', unused, '-t', 'idle', ...settings])
  await untilPrinted(program, 'Reached end of topic')
  const port = Number(program.output.match(/replaced with 127\.0\.0\.1:(\d+)/)[1])
  return { host, port, ...control(program, scratchFolder()) }
}
