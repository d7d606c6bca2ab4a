import type { Plan } from '../graph/order.js'
import { isSourceStage } from '../graph/stages.js'
import { noop } from './async.js'
import type { Member } from './member.js'

/** So that a new plan finds the drain that an earlier one has begun. */
const drains = new WeakMap<Member, Member>()

/** Adds a worker to the plan for each adapter's `drain`. It then closes as any other source does. */
export function withDrains(plan: Plan<Member>): Plan<Member> {
  const owners = plan.levels.flatMap((level) => level.filter(({ attachment }) => attachment?.drain))
  if (owners.length === 0) return plan
  // Where something consumes, nothing has to stand in for a source.
  const sources = plan.sources.some(({ stage }) => isSourceStage(stage)) ? plan.sources : []
  const added = owners.map(drainOf)
  const levels = [...plan.levels]
  const isTooLate = (member: Member): boolean =>
    owners.includes(member) || !sources.includes(member)
  const at = levels.findIndex((level) => level.some((it) => it.stage === 'worker' || isTooLate(it)))
  if (levels[at]!.some(isTooLate)) levels.splice(at, 0, added)
  else levels[at] = [...levels[at]!, ...added]
  return { ...plan, levels, sources: [...sources, ...added] }
}

function drainOf(owner: Member): Member {
  const attachment = owner.attachment!
  const drain = drains.get(owner) ?? {
    label: `${owner.label} (drain)`,
    stage: 'worker',
    timeoutMs: owner.timeoutMs,
    attachment: { dispose: noop, pending: () => attachment.pending?.() },
    // The adapter's `force` would end the connection, which later levels may still publish on.
    canBeForced: false,
    closing: undefined,
    isSource: true,
    dispose: (context) => attachment.drain!(context),
    force: noop,
    enter: noop,
  }
  drains.set(owner, drain)
  return drain
}
