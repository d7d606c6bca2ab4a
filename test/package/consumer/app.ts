import { createContainer, run } from 'winddown'
import { Component, Inject, OnDispose } from 'winddown/decorators'
import type { RehearseOptions } from 'winddown/testing'

// @ts-expect-error The command is an array.
'node main.js' satisfies RehearseOptions['command']

@Component('users')
class Users {
  constructor(@Inject('db') readonly db: { name: string }) {}

  @OnDispose()
  close(): void {
    console.log('closed users')
  }
}

const container = createContainer({ logger: false })
  .register('db', {
    create: async () => ({ name: 'db' }),
    dispose: (db) => console.log(`closed ${db.name}`),
  })
  .register(Users)

void run(container, {
  main({ db }) {
    // @ts-expect-error Proves that the types arrived, and are not `any`.
    db.name satisfies number
    console.log(`users of ${container.resolve<Users>('users').db.name}`)
  },
})
