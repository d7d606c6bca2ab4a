import { type FileHandle, open } from 'node:fs/promises'
import { Component, Inject, OnCheck, OnDispose, OnRun, OnStart } from 'winddown/decorators'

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

  /** Unhealthy once someone has deleted the file. */
  @OnCheck()
  async exists(): Promise<boolean> {
    return (await this.file.stat()).nlink > 0
  }

  @OnDispose()
  async close(): Promise<void> {
    await this.file.close()
    console.log('journal closed')
  }
}

@Component('audit', { everyMs: 1000 })
export class Audit {
  private readonly pending: string[] = []

  // Journal is a component class, so its type is enough.
  constructor(private readonly journal: Journal) {}

  record(event: string): void {
    this.pending.push(event)
  }

  /** Runs every second, and once more when the last of those calls has ended. */
  @OnRun()
  @OnDispose()
  async flush(): Promise<void> {
    const events = this.pending.splice(0)
    if (events.length === 0) return
    await this.journal.append(events)
    console.log(`audit wrote ${events.length} events`)
  }
}
