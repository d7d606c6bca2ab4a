/** The stages, in the order in which they close. They start in reverse. */
export const STAGES = [
  'server',
  'worker',
  'service',
  'queue',
  'cache',
  'database',
  'telemetry',
] as const

export type Stage = (typeof STAGES)[number]

/** Servers and workers are where work comes from; every other stage serves them. */
export function isSourceStage(stage: Stage | undefined): boolean {
  return stage === 'server' || stage === 'worker'
}
