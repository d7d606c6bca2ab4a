export { adapters } from './adapters/index.js'
export { defineAdapter, InFlight, untilIdle } from './adapters/kit/index.js'
export type { AdapterFactory, AdapterSpec, Kind } from './adapters/kit/index.js'
export { createContainer } from './awilix/container.js'
export { define } from './awilix/define.js'
export { toMermaid } from './awilix/diagram.js'
export type { Container, Scope } from './awilix/types.js'
export type { Definition, Retry } from './container/definition-types.js'
export type { ContainerOptions, DisposeOptions } from './container/options.js'
export { WinddownError, type ErrorCode } from './errors.js'
export type { Stage } from './graph/stages.js'
export type {
  Adapter,
  AttachContext,
  Attachment,
  CheckContext,
  DisposeContext,
  ForceContext,
  RunContext,
  StartContext,
  Track,
} from './lifecycle/adapter.js'
export type { Events } from './lifecycle/events.js'
export type { HealthReport } from './lifecycle/health.js'
export type { State } from './lifecycle/lifecycle.js'
export { ShutdownError } from './lifecycle/report.js'
export type { ComponentReport, ShutdownReport, StartReport } from './lifecycle/report.js'
export { StartError } from './lifecycle/startup.js'
export type { HookTrace } from './lifecycle/tracing.js'
export { gracefulShutdown, registerGracefulShutdown } from './process/one-call.js'
export type { GracefulShutdownHandle, GracefulShutdownOptions } from './process/one-call.js'
export type { Resource } from './process/resources.js'
export { probes, type Probe, type Probes } from './process/probes.js'
export { run, shutdownOnSignal, type RunOptions } from './process/run.js'
export type { ProcessOptions, ShutdownHandle } from './process/supervisor.js'
export type { Logger } from './report/logger.js'
export { formatReport } from './report/waterfall.js'

// The rest of awilix, so that its users change one import.
export {
  aliasTo,
  asValue,
  AwilixError,
  AwilixRegistrationError,
  AwilixResolutionError,
  AwilixTypeError,
  createBuildResolver,
  createDisposableResolver,
  DisposalMode,
  InjectionMode,
  isClass,
  isFunction,
  Lifetime,
  listModules,
  RESOLVER,
} from 'awilix'
export type * from 'awilix'
export { asClass, asFunction } from './awilix/inline-config.js'
