import { setTimeout as sleep } from 'node:timers/promises'
import { Processor, WorkerHost } from '@nestjs/bullmq'
import { InjectRepository } from '@nestjs/typeorm'
import type { Job } from 'bullmq'
import { Repository } from 'typeorm'
import { Order } from './entities.js'

@Processor('shipping', { concurrency: 4 })
export class ShippingProcessor extends WorkerHost {
  constructor(@InjectRepository(Order) private readonly orders: Repository<Order>) {
    super()
  }

  async process(job: Job<{ id: number }>): Promise<void> {
    await sleep(300) // In place of a call to the carrier.
    await this.orders.increment({ id: job.data.id }, 'shipments', 1)
  }
}
