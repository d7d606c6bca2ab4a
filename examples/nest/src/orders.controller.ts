import { setTimeout as sleep } from 'node:timers/promises'
import { InjectQueue } from '@nestjs/bullmq'
import { Controller, Logger, Post } from '@nestjs/common'
import { InjectRepository } from '@nestjs/typeorm'
import { Queue } from 'bullmq'
import { Repository } from 'typeorm'
import { Order } from './entities.js'

@Controller('orders')
export class OrdersController {
  constructor(
    @InjectRepository(Order) private readonly orders: Repository<Order>,
    @InjectQueue('shipping') private readonly shipping: Queue,
  ) {}

  @Post()
  async place(): Promise<{ id: number }> {
    const { id } = await this.orders.save(this.orders.create())
    await this.shipping.add('ship', { id })
    // This goes on after the reply.
    this.confirm(id).catch((error) => Logger.error(error))
    return { id }
  }

  private async confirm(id: number): Promise<void> {
    await sleep(100) // In place of sending an email.
    await this.orders.update(id, { confirmed: true })
  }
}
