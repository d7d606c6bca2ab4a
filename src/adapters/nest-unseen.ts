import type { Adapter } from '../lifecycle/adapter.js'

/** NestJS 12 is an ES module and so not in `require.cache`, but its own helper, iterare, is. */
const NEST_FILE = /node_modules[\\/](@nestjs[\\/]core|iterare)[\\/]/

/** A single executable has no `require.cache`. */
const isNestLoaded = () => Object.keys(require.cache ?? {}).some((file) => NEST_FILE.test(file))

let hasNestApp = false

export function noteNestApp(): void {
  hasNestApp = true
}

/**
 * For a server that was handed over alone. If it is a NestJS app's, nothing leads from it to the
 * app, whose jobs and ticks would end with the process. So the verdict must not be "clean".
 */
export function mindingNest<T>(adapter: Adapter<T>): Adapter<T> {
  return {
    stage: adapter.stage,
    attach(server, context) {
      context?.stopping.addEventListener('abort', () => {
        if (hasNestApp || !isNestLoaded()) return
        context.cut(
          'any job or tick of the NestJS app, as winddown has only its server: pass resources: { app }',
        )
      })
      return adapter.attach(server, context)
    },
  }
}
