// Plans the update of variables: all that have one shape share one kernel, which works in place.

import type { Fusion } from './fusion.js';
import { denseLayout } from './layout.js';
import type { Expression, Operand, Storage } from './plan.js';
import type { Scheduler } from './scheduler.js';
import { denseOperand, type Value } from './value.js';

export interface Assignment {
  readonly current: Value;
  readonly next: Value;
  readonly output: Value;
}

interface Group {
  readonly fusion: Fusion;
  readonly expression: Expression;
  readonly bases: Map<Storage, Storage>;
  readonly outputs: Map<Value, Operand>;
}

/** A variable and the two moments that Adam keeps for it. */
const MAX_GROUP_SIZE = 3;

/** The status buffer, which the kernel tests before it writes. */
const GUARD_STORAGES = 1;

export function planAssignments(
  scheduler: Scheduler,
  label: string,
  assignments: readonly Assignment[],
): void {
  const groups = neighboursOfOneShape(assignments).flatMap((members) => fuseGroup(scheduler, members));
  // A kernel that still waits may read a variable, which would then have to be copied.
  scheduler.finishHead();
  const guards = groups.flatMap(({ fusion, bases }) => [
    ...fusion.loads(),
    ...fusion.terms.flatMap((term) => (term.kind === 'previous' ? [bases.get(term.storage)!] : [])),
  ]);
  for (const { fusion, expression, bases, outputs } of groups) {
    scheduler.launch(label, { kind: 'map', expression }, expression, { bases, guards });
    for (const value of fusion.members.keys()) value.inlined = true;
    for (const [value, operand] of outputs) scheduler.table.settle(value, operand);
  }
}

function neighboursOfOneShape(assignments: readonly Assignment[]): Assignment[][] {
  const groups: Assignment[][] = [];
  for (const assignment of assignments) {
    const last = groups.at(-1);
    const joins =
      last && last.length < MAX_GROUP_SIZE && `${last[0].next.shape}` === `${assignment.next.shape}`;
    if (joins) last.push(assignment);
    else groups.push([assignment]);
  }
  return groups;
}

function fuseGroup(scheduler: Scheduler, members: readonly Assignment[]): Group[] {
  const outputs = new Map(members.map(({ output }) => [output, denseOperand(output)]));
  const written = [...outputs.values()].map(({ storage }) => storage);
  const previous = members.map(({ current }) => scheduler.storeWhole(current).storage);
  const reserved = members.length + GUARD_STORAGES;
  const { fusion, results } = scheduler.fuse(
    members.map(({ next }) => next),
    denseLayout(members[0].next.shape),
    reserved,
    { inPlace: new Map(previous.map((storage, i) => [storage, written[i]])) },
  );
  if (fusion.sources + reserved > scheduler.maxStorages) {
    return members.flatMap((member) => fuseGroup(scheduler, [member]));
  }
  const stores = results.map((term, i) => ({ term, storage: written[i] }));
  const bases = new Map(written.map((storage, i) => [storage, previous[i]]));
  return [{ fusion, expression: { shape: fusion.shape, terms: fusion.terms, stores }, bases, outputs }];
}
