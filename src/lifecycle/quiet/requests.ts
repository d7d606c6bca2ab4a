import { count } from '../../text.js'

const FILE = /^(FSReq|FileHandle\w*Req|CloseReq)/

/** Node's names, in `process.getActiveResourcesInfo()`, for the requests that end by themselves. */
const KINDS: readonly (readonly [RegExp, string])[] = [
  [FILE, 'file operation'],
  [/^Get(Addr|Name)InfoReq/, 'DNS lookup'],
  [/ConnectWrap$/, 'connection attempt'],
  [/(Write|Send)Wrap$/, 'socket write'],
]

/** "2 file operations", "1 DNS lookup". */
export function describeRequests(resources: readonly string[]): string[] {
  return KINDS.flatMap(([pattern, kind]) => {
    const total = resources.filter((type) => pattern.test(type)).length
    return total > 0 ? count(total, kind) : []
  })
}

export function isFileOperation(resource: string): boolean {
  return FILE.test(resource)
}
