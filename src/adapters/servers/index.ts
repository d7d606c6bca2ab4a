export { fastify } from './fastify.js'
export { http } from './http.js'
export { socketIo } from './socket-io.js'
export { ws } from './ws.js'
