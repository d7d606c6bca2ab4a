import { type FileHandle, open } from 'node:fs/promises'
import { Component, Inject, OnDispose, OnStart } from 'winddown/decorators'

export interface Settings {
  path: string
}

@Component('journal', { stage: 'database' })
export class Journal {
  private file!: FileHandle

  // An interface leaves no type behind at run time, so this parameter is named.
  constructor(@Inject('settings') private readonly settings: Settings) {}

  @OnStart()
  async open(): Promise<void> {
    this.file = await open(this.settings.path, 'a')
    console.log('journal opened')
  }

  async append(lines: string[]): Promise<void> {
    await this.file.appendFile(lines.map((line) => `${line}\n`).join(''))
  }

  @OnDispose()
  async close(): Promise<void> {
    await this.file.close()
    console.log('journal closed')
  }
}

/** Its subclasses inherit both hooks. */
abstract class Periodic {
  private timer: NodeJS.Timeout | undefined
  private running = Promise.resolve()

  protected abstract tick(): Promise<void>

  @OnStart()
  schedule(): void {
    this.timer = setInterval(() => {
      this.running = this.running.then(() => this.tick()).catch(console.error)
    }, 1000)
  }

  @OnDispose()
  async finish(): Promise<void> {
    clearInterval(this.timer)
    await this.running
    await this.tick()
  }
}

@Component('audit')
export class Audit extends Periodic {
  private readonly pending: string[] = []

  // Journal is a component class, so its type is enough.
  constructor(private readonly journal: Journal) {
    super()
  }

  record(event: string): void {
    this.pending.push(event)
  }

  protected async tick(): Promise<void> {
    const events = this.pending.splice(0)
    if (events.length === 0) return
    await this.journal.append(events)
    console.log(`audit wrote ${events.length} events`)
  }
}
