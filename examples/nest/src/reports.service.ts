import { setTimeout as sleep } from 'node:timers/promises'
import { Injectable } from '@nestjs/common'
import { Cron, CronExpression } from '@nestjs/schedule'
import { InjectRepository } from '@nestjs/typeorm'
import { Repository } from 'typeorm'
import { Order, Report } from './entities.js'

@Injectable()
export class ReportsService {
  constructor(
    @InjectRepository(Order) private readonly orders: Repository<Order>,
    @InjectRepository(Report) private readonly reports: Repository<Report>,
  ) {}

  @Cron(CronExpression.EVERY_SECOND)
  async write(): Promise<void> {
    const { id } = await this.reports.save(this.reports.create())
    await sleep(1500) // In place of a slow calculation.
    await this.reports.update(id, { orders: await this.orders.count() })
  }
}
