import type { Resolver } from 'awilix'
import type { Adapter, StartContext } from '../lifecycle/adapter.js'
import type { ComponentClass, Definition, Name, Settled } from '../container/definition-types.js'

/** Has the compiler's messages list the fields of `T`, not the types that it was worked out from. */
type SpeltOut<T> = T extends infer Fields ? { [K in keyof Fields]: Fields[K] } : never

/** What `create` gets for the names in its `dependsOn`. */
export type DepsOf<Cradle, Names> = SpeltOut<{
  [K in NoInfer<Names> & keyof Cradle]: Settled<Cradle[K]>
}>

/** What a definition for `N` has to make: anything, unless the name has a type already. */
export type Expected<Cradle, N> = N extends keyof Cradle ? Cradle[N] | Settled<Cradle[N]> : unknown

/** `Cradle` with one more definition. A name keeps its first type, and a computed one adds nothing. */
export type With<Cradle, N extends Name, T> = [N] extends [keyof Cradle]
  ? Cradle
  : string extends N
    ? Cradle
    : Cradle & Record<N, [T] extends [never] ? unknown : T>

/** A definition that is being inferred: `create` returns `Made`, or else `value` is a `Value`. */
export interface NamedDefinition<Made, Value, Deps, Injected, Others, Wanted> extends Omit<
  Definition<Settled<Made> | Value, Deps, Injected, Others>,
  'create' | 'value'
> {
  /** Builds the instance, and may be async. Write it above the hooks: they get their type from it. */
  create?: (deps: Deps, context: StartContext) => Made | Meanwhile<Made, Wanted | Promise<Wanted>>
  /** Instead of `create`: an instance that already exists. */
  value?: Value | Meanwhile<Value, Wanted>
}

/**
 * `T` is `never` until the instance has been read, which lets any hook and adapter pass until then.
 * Meanwhile `Wanted` stands in for it, and types the instance's literals and callbacks.
 */
type Meanwhile<T, Wanted> = [T] extends [never] ? NoInfer<Wanted> : never

/** What a group of definitions adds to `Cradle`. */
export type Added<Cradle, Group> = SpeltOut<{
  [K in Exclude<keyof Group, keyof Cradle>]: InstanceOf<Group[K]>
}>

/**
 * A group of definitions, each checked against `Cradle` and the rest of the group.
 *
 * The compiler infers one type per key of a mapped type, so a group is read three times. `Early`
 * (each instance) and `Lists` (each `dependsOn`) hold what is plain before any callback has its
 * parameters typed, and serve to type them. `Group` is the whole argument, once they are typed.
 */
export type Definitions<Cradle, Group, Early, Lists> = {
  [K in keyof Early]:
    | GroupedDefinition<
        Narrowest<Expected<Cradle, K>, Early[K]>,
        DepsOf<Cradle & Omit<Early, keyof Cradle>, Listed<Lists[K & keyof Lists]>>,
        keyof Cradle | keyof Early,
        NoInfer<InstanceOf<Group[K & keyof Group]>>
      >
    | ComponentClass<Expected<Cradle, K> & Early[K]>
    | Resolver<Early[K]>
} & InferOnly<Group, Group & { [K in keyof Lists]: { dependsOn?: Lists[K] } }>

interface GroupedDefinition<T, Deps, Names, Made> extends Omit<
  Definition<T, Deps, Names, Names>,
  'adapter'
> {
  /** A ready-made stage and hooks. The definition's own fields win. */
  adapter?: Adapter<Made>
}

/** The compiler infers from both branches, but checks against the second, and quotes only that. */
type InferOnly<Group, Sites> = [Group] extends [never] ? Sites : unknown

type Narrowest<Wanted, Found> = unknown extends Found
  ? Wanted
  : [Found] extends [Wanted]
    ? Found
    : Wanted

type Listed<List> = List extends readonly (infer N)[] ? N : never

type InstanceOf<Given> =
  Given extends Resolver<infer T>
    ? T
    : Given extends ComponentClass<infer T>
      ? T
      : Given extends { value: infer T }
        ? T
        : Given extends { create: (...args: never[]) => infer T }
          ? Settled<T>
          : Given extends Definition<infer T, never>
            ? T
            : never
