import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect } from 'chai'
import { connect, defer } from '../../adapters/http-support.mjs'
import { eventually, findProgram, launch, untilPrinted } from './programs.mjs'
import { freePort, host } from './servers.mjs'

const script = fileURLToPath(new URL('../fixtures/http-service.mjs', import.meta.url))

/** Starts fixtures/http-service.mjs. `stop()` signals it, and expects a clean exit. */
export async function startService(kind, way, options = {}) {
  const port = await freePort()
  const program = launch(process.execPath, [script, kind, way, port, JSON.stringify(options)])
  defer(() => program.isRunning() && program.kill('SIGKILL'))
  await untilPrinted(program, 'is serving')
  async function stop() {
    program.kill('SIGTERM')
    expect(await program.exited, program.output).to.equal(0)
    expect(program.output).to.include('clean')
    return program.output
  }
  return { program, port, url: `http://${host}:${port}`, stop }
}

/** nginx with its defaults: it tries the other replica only if a POST could not be sent at all. */
export async function startNginx(replicas, { keepAlive }) {
  const port = await freePort()
  const folder = mkdtempSync(join(tmpdir(), 'winddown-nginx-'))
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  ${temporary.map((name) => `${name}_temp_path ${name};`).join(' ')}
  upstream replicas {
    ${replicas.map((replica) => `server ${host}:${replica.port};`).join(' ')}
    ${keepAlive ? 'keepalive 16;' : ''}
  }
  server {
    listen ${host}:${port};
    location / {
      proxy_pass http://replicas;
      ${keepAlive ? 'proxy_http_version 1.1; proxy_set_header Connection "";' : ''}
    }
  }
}`,
  )
  const program = launch(findProgram('nginx'), ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'])
  defer(async () => {
    program.kill('SIGKILL')
    await program.exited
    rmSync(folder, { recursive: true })
  })
  await eventually(() => connect(port).catch(() => false))
  return { program, url: `http://${host}:${port}` }
}
