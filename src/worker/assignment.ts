// Plans the update of variables: all that have one shape share one kernel, which works in place.

import { denseOperand, type Expression, type Operand, type Storage } from '../devices/kernel.js';
import { denseLayout } from '../devices/layout.js';
import type { StepChecks } from '../protocol/primitives/storage.js';
import type { Fusion } from './fusion.js';
import type { Scheduler } from './scheduler.js';
import type { Value } from './value.js';

interface Update {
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

/** Plans an `Assign`, or with `checks` an `OptimizerStep`. */
export function planAssignment(
  scheduler: Scheduler,
  label: string,
  inputs: readonly Value[],
  outputs: readonly Value[],
  checks?: StepChecks,
): void {
  const count = outputs.length - Number(checks?.hasLoss ?? 0);
  for (const output of outputs) if (output.size === 0) scheduler.settleNew(output);
  const receipt = checks && planGuard(scheduler, label, inputs.slice(2 * count), outputs.at(count), checks);
  const updates = outputs
    .slice(0, count)
    .map((output, i) => ({ output, current: inputs[i], next: inputs[count + i] }))
    .filter(({ output }) => output.size > 0);
  const groups = neighboursOfOneShape(updates).flatMap((members) => fuseGroup(scheduler, members));
  // A deferred kernel may read a variable. It runs first, or the variable could not be updated in place.
  scheduler.finishHead();
  const guards = groups.flatMap(({ fusion, bases }) => [
    ...fusion.loads(),
    ...fusion.terms.flatMap((term) => (term.kind === 'previous' ? [bases.get(term.storage)!] : [])),
  ]);
  const assignment = { guards: receipt ? [receipt, ...guards] : guards, receipt };
  for (const { fusion, expression, bases, outputs } of groups) {
    scheduler.launch(label, { kind: 'map', expression }, expression, { bases, assignment });
    for (const value of fusion.members.keys()) value.inlined = true;
    for (const [value, operand] of outputs) scheduler.table.settle(value, operand);
  }
}

/** Plans the kernel that checks an optimizer's gradients. The storage that it gives fails if that check does. */
function planGuard(
  scheduler: Scheduler,
  label: string,
  checked: readonly Value[],
  checkedLoss: Value | undefined,
  { checked: names, limit }: StepChecks,
): Storage {
  const values = checked.flatMap((value, index) =>
    value.size > 0 ? { storage: scheduler.storeDense(value).storage, size: value.size, index } : [],
  );
  const reads = values.map(({ storage }) => storage);
  const loss = checkedLoss?.size ? values.shift() : undefined;
  const output = loss ? scheduler.settleNew(checkedLoss!).storage : scheduler.table.temporary(4);
  const { maxStorages } = scheduler;
  const kernel = { kind: 'guard', loss, output, values, names, limit, maxStorages } as const;
  scheduler.launch(label, kernel, undefined, { reads, writes: [output] });
  return output;
}

function neighboursOfOneShape(updates: readonly Update[]): Update[][] {
  const groups: Update[][] = [];
  for (const update of updates) {
    const last = groups.at(-1);
    const joins = last && last.length < MAX_GROUP_SIZE && `${last[0].next.shape}` === `${update.next.shape}`;
    if (joins) last.push(update);
    else groups.push([update]);
  }
  return groups;
}

function fuseGroup(scheduler: Scheduler, members: readonly Update[]): Group[] {
  const outputs = new Map(members.map(({ output }) => [output, denseOperand(output)]));
  const written = [...outputs.values()].map(({ storage }) => storage);
  const previous = members.map(({ current }) => scheduler.storeWhole(current).storage);
  const reserved = members.length + GUARD_STORAGES;
  const { fusion, results } = scheduler.fuse(
    members.map(({ next }) => next),
    denseLayout(members[0].next.shape),
    reserved,
    { inPlace: new Map(previous.map((storage, i) => [storage, outputs.get(members[i].output)!])) },
  );
  if (fusion.sources + reserved > scheduler.maxStorages) {
    return members.flatMap((member) => fuseGroup(scheduler, [member]));
  }
  const stores = results.map((term, i) => ({ term, storage: written[i] }));
  const bases = new Map(written.map((storage, i) => [storage, previous[i]]));
  return [{ fusion, expression: { shape: fusion.shape, terms: fusion.terms, stores }, bases, outputs }];
}
