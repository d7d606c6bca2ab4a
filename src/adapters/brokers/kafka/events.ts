import type { Method } from '../../kit/index.js'

export interface Partition {
  readonly topic: string
  readonly partition: number
}

interface Payloads {
  GROUP_JOIN: unknown
  HEARTBEAT: unknown
  STOP: unknown
  /** Version 1 fetches from all brokers at once, and names none. */
  FETCH_START: { readonly nodeId?: string }
  FETCH: { readonly nodeId?: string }
  START_BATCH_PROCESS: Partition
  END_BATCH_PROCESS: Partition
  COMMIT_OFFSETS: { readonly topics: { topic: string; partitions: { partition: string }[] }[] }
  CRASH: { readonly error: Error; readonly restart: boolean }
}

/** kafkajs keeps all of its state in closures, so this is all that there is to work with. */
export interface Consumer {
  readonly events: Readonly<Record<keyof Payloads, string>>
  on(event: string, listener: Method): unknown
  run(config?: object): Promise<void>
  commitOffsets(): Promise<void>
  pause(topics: { topic: string }[]): void
  resume(topics: { topic: string }[]): void
  stop(): Promise<void>
  disconnect(): Promise<void>
}

export function on<Event extends keyof Payloads>(
  consumer: Consumer,
  event: Event,
  listener: (payload: Payloads[Event]) => void,
): void {
  consumer.on(consumer.events[event], ({ payload }) => listener(payload))
}

export const keyOf = ({ topic, partition }: { topic: string; partition: number | string }) =>
  `${topic}/${partition}`
