export * from './brokers/index.js'
export * from './services/index.js'
export * from './stores/index.js'
