export { nats, type NatsConnection, type NatsMessages } from './nats.js'
