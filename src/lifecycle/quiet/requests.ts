import { count, tally } from '../../text.js'

/** Node's names, in `process.getActiveResourcesInfo()`, for the requests that end by themselves. */
const KINDS: readonly (readonly [RegExp, string])[] = [
  [/^(FSReq|FileHandle\w*Req|CloseReq)/, 'file operation'],
  [/^Get(Addr|Name)InfoReq/, 'DNS lookup'],
  [/ConnectWrap$/, 'connection attempt'],
  [/(Write|Send)Wrap$/, 'socket write'],
]

/** "2 file operations", "1 DNS lookup". */
export function describeRequests(resources: readonly string[]): string[] {
  const kinds = tally(resources).flatMap(([type, n]) => {
    const kind = KINDS.find(([pattern]) => pattern.test(type))?.[1]
    return kind ? Array.from({ length: n }, () => kind) : []
  })
  return tally(kinds).map(([kind, n]) => count(n, kind))
}
