// Threads share all of the memory, so there is no heap and no stack in it. Only globals are a thread's own.

export let workspace: usize = 0;

export function setWorkspace(address: usize): void {
  workspace = address;
}

const jobs = memory.data(8);

/** Comes before every job, so that a thread can tell whether its workspace is still as the same job left it. */
export function countJob(): void {
  store<i64>(jobs, jobNumber() + 1);
}

export function jobNumber(): i64 {
  return load<i64>(jobs);
}

/** Whether a check has failed, and the bad value. Where threads race, any of their values will do. */
const status = memory.data(8);

export function reportFailure(badValue: i32): void {
  store<i32>(status, 1);
  store<i32>(status, badValue, 4);
}

/** The bad value since the last call, or NaN if there was none. */
export function takeFailure(): f64 {
  if (!load<i32>(status)) return NaN;
  store<i32>(status, 0);
  return load<i32>(status, 4);
}
