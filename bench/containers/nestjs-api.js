import 'reflect-metadata'
import { Module } from '@nestjs/common'
import { NestFactory } from '@nestjs/core'
import { Part } from '../workloads/part.js'

class NestPart extends Part {
  onModuleDestroy() {
    return this.dispose()
  }
}

export function moduleOf(metadata) {
  class Feature {}
  Module(metadata)(Feature)
  return Feature
}

export function boot(metadata) {
  const options = { logger: false, abortOnError: false }
  return NestFactory.createApplicationContext(moduleOf(metadata), options)
}

/** `arrange(graph, providerOf)` returns the root module's metadata. */
export function nestProgram(arrange) {
  async function open(graph, finish = (part) => part) {
    const providerOf = (node) => ({
      provide: node.name,
      inject: node.needs,
      useFactory: (...needs) => finish(new NestPart(node, needs)),
    })
    const app = await boot(arrange(graph, providerOf))
    return () => app.close()
  }
  // Async providers start sooner than `onModuleInit` hooks, which wait level by level.
  return { open, start: (graph) => open(graph, (part) => part.start()) }
}
