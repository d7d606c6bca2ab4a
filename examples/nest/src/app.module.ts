import { BullModule } from '@nestjs/bullmq'
import { Module } from '@nestjs/common'
import { ScheduleModule } from '@nestjs/schedule'
import { TypeOrmModule } from '@nestjs/typeorm'
import { Order, Report } from './entities.js'
import { OrdersController } from './orders.controller.js'
import { ReportsService } from './reports.service.js'
import { ShippingProcessor } from './shipping.processor.js'

function setting(name: string): string {
  const value = process.env[name]
  if (!value) throw new Error(`Set ${name}.`)
  return value
}

const redis = new URL(setting('REDIS_URL'))

@Module({
  imports: [
    TypeOrmModule.forRoot({
      type: 'postgres',
      url: setting('DATABASE_URL'),
      entities: [Order, Report],
      synchronize: true,
    }),
    TypeOrmModule.forFeature([Order, Report]),
    BullModule.forRoot({ connection: { host: redis.hostname, port: Number(redis.port) } }),
    BullModule.registerQueue({ name: 'shipping' }),
    ScheduleModule.forRoot(),
  ],
  controllers: [OrdersController],
  providers: [ShippingProcessor, ReportsService],
})
export class AppModule {}
