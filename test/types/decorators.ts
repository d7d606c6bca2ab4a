import { Pool } from 'pg'
import { adapters } from 'winddown'
import { Component, Inject, OnDispose, OnStart } from 'winddown/decorators'

@Component('pool', { adapter: adapters.pg(), force: (pool) => pool.end() })
export class OwnPool extends Pool {}

// @ts-expect-error
@Component('prisma', { adapter: adapters.prisma() })
export class NotPrisma extends Pool {}

export class Misplaced {
  // @ts-expect-error
  @OnStart()
  listen(_port: number): void {}

  // @ts-expect-error
  @OnDispose()
  field = 1

  // @ts-expect-error
  method(@Inject('db') _db: unknown): void {}
}
