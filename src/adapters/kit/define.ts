import { WinddownError } from '../../errors.js'
import { checkFields, type Rule } from '../../fields.js'
import type { Stage } from '../../graph/stages.js'
import type { Adapter, AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { noop } from '../../lifecycle/async.js'
import { DEFAULT_TIMEOUT_MS } from '../../lifecycle/deadline.js'
import { show } from '../../text.js'
import { attachKind, type Kind } from './kind.js'

export interface AdapterSpec<T, Options> {
  /** How messages speak of it: "adapters.pg". */
  readonly name: string
  readonly stage: Stage
  /** A rule for each option. It returns what the value should have been, or nothing. */
  readonly options?: Readonly<Record<keyof Options, Rule>>
  /** The libraries' closing methods. An object with one of them passes for a test's stub. */
  readonly closesWith: readonly string[]
  /** The public close, if it is more than a call of that method with no arguments. */
  close?(instance: T): unknown
  /** The methods that force a stub or look-alike, if it has one of them. */
  readonly forcesWith?: readonly string[]
  readonly kinds: readonly Kind<any, Options>[]
}

export interface AdapterFactory<T, Options = Record<string, never>> {
  (options?: Options): Adapter<T>
  /** Whether `thing` is one of this adapter's kinds. A stub is not. */
  recognises(thing: unknown): boolean
  /** The labels of its kinds. */
  readonly accepts: readonly string[]
}

type AnySpec = AdapterSpec<any, any>

/** Lets a refusal name the right adapter, although no adapter knows of another. */
const specs = new Map<string, AnySpec>()

let loadOthers: () => unknown = noop

/** Has `load` define the adapters that are loaded on demand, before an object is taken for a stub. */
export function beforeRefusing(load: () => unknown): void {
  loadOthers = load
}

/** Makes an adapter from what is particular to its library. */
export function defineAdapter<T, Options extends object = Record<string, never>>(
  spec: AdapterSpec<T, Options>,
): AdapterFactory<T, Options> {
  specs.set(spec.name, spec)
  function factory(options = {} as Options): Adapter<T> {
    checkFields(options, spec.options ?? {}, () => `${spec.name}()`)
    return {
      stage: spec.stage,
      attach: (instance, context) => attach(spec, instance, { ...detached(), ...context }, options),
    }
  }
  return Object.assign(factory, {
    recognises: (thing: unknown) => kindOf(spec, thing) !== undefined,
    accepts: spec.kinds.map(({ label }) => label),
  })
}

function attach(spec: AnySpec, instance: any, context: AttachContext, options: object): Attachment {
  const isMethod = (name: string) => typeof instance?.[name] === 'function'
  const method = spec.closesWith.find(isMethod)
  const close = () => (spec.close ? spec.close(instance) : instance[method!]())
  const kind = kindOf(spec, instance)
  if (kind) return attachKind(kind, instance, context, options, close)

  const refuse = (problem: string) =>
    new WinddownError('MISSING_METHOD', `Component ${show(context.name)} ${problem}`)
  loadOthers()
  // Many libraries have a close() or an end(), but each waits for other things.
  for (const other of specs.values()) {
    const label = kindOf(other, instance)?.label
    if (label) throw refuse(`is ${label}, which ${spec.name}() cannot close. Use ${other.name}().`)
  }
  const forcer = spec.forcesWith?.find(isMethod)
  if (method) return { dispose: close, ...(forcer && { force: () => instance[forcer]() }) }
  const wanted = spec.closesWith.map((name) => `${name}()`).join(' or ')
  const labels = spec.kinds.map(({ label }) => label).join(' or ')
  throw refuse(
    `has no ${wanted}, which ${spec.name}() needs. Pass ${labels}, or write a dispose hook instead.`,
  )
}

function kindOf(spec: AnySpec, thing: unknown): Kind<any, any> | undefined {
  if (Object(thing) !== thing) return undefined
  return spec.kinds.find((kind) => kind.recognises(thing as object))
}

/** What an adapter that is attached by hand, outside a container, has for a context. */
function detached(): AttachContext {
  return {
    name: 'instance',
    timeoutMs: DEFAULT_TIMEOUT_MS,
    stopping: new AbortController().signal,
    warn: noop,
    cut: noop,
    fail: noop,
    track: (promise) => promise,
    noteWork: noop,
    quiet: () => Promise.resolve(),
  }
}
