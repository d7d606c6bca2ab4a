import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm'

@Entity('orders')
export class Order {
  @PrimaryGeneratedColumn()
  id!: number

  @Column({ default: false })
  confirmed!: boolean

  @Column({ default: 0 })
  shipments!: number
}

@Entity('reports')
export class Report {
  @PrimaryGeneratedColumn()
  id!: number

  /** Null until the report is complete. */
  @Column('int', { nullable: true })
  orders!: number | null
}
