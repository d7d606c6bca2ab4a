export * from './backends/index.js'
export * from './servers/index.js'
