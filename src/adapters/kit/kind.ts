import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { has } from './members.js'

/** One class of objects that an adapter closes, such as a pg `Pool`. */
export interface Kind<T, Options = unknown> {
  /** How messages speak of it, with the library's name: "a pg Pool". */
  readonly label: string
  /** True for this kind and no other, in every version. It should go by public members. */
  recognises(thing: object): boolean
  /** The private members that `attach` relies on, as paths. Without one, `close` is used. */
  readonly needs?: readonly string[] | ((instance: T) => readonly string[])
  /** The library's public close. Default: the adapter's. */
  close?(instance: T): unknown
  attach(instance: T, context: AttachContext, options: Options): Attachment
}

export type VersionCheck = (thing: unknown, paths: readonly string[]) => boolean

export function attachKind<T, Options>(
  kind: Kind<T, Options>,
  instance: T,
  context: AttachContext,
  options: Options,
  close: (instance: T) => unknown,
): Attachment {
  const isKnown = versionCheck(context, kind.label)
  if (!isKnown(instance, needsOf(kind, instance))) {
    return { dispose: () => (kind.close ?? close)(instance) }
  }
  const attachment = kind.attach(instance, context, options)
  if (attachment.check) attachment.check = oneAtATime(attachment.check.bind(attachment))
  return attachment
}

export function needsOf<T>({ needs = [] }: Kind<T, any>, instance: T): readonly string[] {
  return typeof needs === 'function' ? needs(instance) : needs
}

/** Callers share a probe that is still unanswered, so that none pile up behind a frozen server. */
function oneAtATime<A>(probe: (argument: A) => unknown): (argument: A) => Promise<unknown> {
  let running: Promise<unknown> | undefined
  const run = async (argument: A) => probe(argument)
  return (argument) => (running ??= run(argument).finally(() => (running = undefined)))
}

/**
 * Returns a test for "it has these private members", which warns the first time that it fails.
 * An adapter uses it for what `needs` cannot reach, such as a channel that is opened later.
 */
export function versionCheck(context: AttachContext, label: string): VersionCheck {
  let hasWarned = false
  return (thing, paths) => {
    const missing = paths.filter((path) => !has(thing, path))
    if (missing.length === 0) return true
    if (hasWarned) return false
    hasWarned = true
    context.warn(
      `is ${label} of a version that winddown does not know (it has no ${missing.join(', ')}). ` +
        "It will get only the library's own close, which may lose work in flight",
    )
    return false
  }
}

/** For an adapter that counts work by wrapping methods. `when` is such as "before consume()". */
export function warnTooLate(context: AttachContext, label: string, when: string): void {
  context.warn(
    `is ${label} that was in use before winddown saw it, so the shutdown may not wait for all ` +
      `of its work. Register it ${when}`,
  )
}
