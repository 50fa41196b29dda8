// The public side of a TensorFlow cluster. The entry for Node replaces `connectCluster`, so a page loads none of it.

import type { Nested } from '../../core/nested.js';
import type { Variable } from '../../core/variable.js';
import type { TaskName } from '../../protocol/devices.js';
import { GradwireError } from '../../protocol/status.js';
import type { JitArguments } from '../../trace/jit.js';

export interface ClusterOptions {
  /** Milliseconds for all tasks to come up, and then for each step. The default is 60,000. */
  readonly timeout?: number;
}

export interface Cluster {
  /** For `withDevice`, `to` and `dataParallel`. What is placed on none of them runs on the first. */
  readonly tasks: readonly TaskName[];
  /**
   * Traces as `jit` does, and runs on the cluster. The variables that the function uses are sent there at its first
   * call, and again after they are assigned here. Its results come back as tensors. Calls run in their order.
   */
  jit<Args extends unknown[], Result>(
    f: (...args: Args) => Result,
  ): (...args: JitArguments<Args>) => Promise<Result>;
  /** Says which task holds these variables, before their first use. */
  place(variables: Nested<Variable>, task: TaskName): void;
  /** Gives the local variables the values that the cluster has assigned. Using one of them here does that too. */
  fetch(): Promise<void>;
  /** Fetches the variables once all calls have ended, and then frees all that this client has on the cluster. */
  dispose(): Promise<void>;
}

/** In Node, connects to one `tf.distribute.Server` of a cluster, and through it to all the others. */
export const connectCluster: (address: string, options?: ClusterOptions | null) => Promise<Cluster> = () =>
  Promise.reject(
    new GradwireError(
      'UNIMPLEMENTED',
      'connectCluster: a page cannot speak gRPC. Drive the cluster from Node',
    ),
  );
