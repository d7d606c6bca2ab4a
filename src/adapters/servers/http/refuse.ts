import { WinddownError } from '../../../errors.js'
import { show } from '../../../text.js'
import { has, type AdapterFactory } from '../../kit/index.js'

/** Has an adapter say what to pass instead of an Express or Koa app, which is a common mistake. */
export function refusingApps<T, Options>(
  factory: AdapterFactory<T, Options>,
): AdapterFactory<T, Options> {
  const refusing = (options?: Options): ReturnType<typeof factory> => {
    const adapter = factory(options)
    return {
      ...adapter,
      attach(instance, context) {
        if (!has(instance, 'listen', 'use') || has(instance, 'close')) {
          return adapter.attach(instance, context)
        }
        throw new WinddownError(
          'MISSING_METHOD',
          `Component ${show(context?.name ?? 'instance')} is an Express or Koa app, not its server. ` +
            'Pass what app.listen() or http.createServer(app) returns.',
        )
      },
    }
  }
  return Object.assign(refusing, factory)
}
