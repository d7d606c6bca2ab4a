import { registerGracefulShutdown } from 'winddown'

export default function install({ server, fastify, pool }) {
  registerGracefulShutdown(fastify ? { fastify, pool } : { server, pool })
}
