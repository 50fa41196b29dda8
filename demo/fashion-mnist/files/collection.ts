// Gathers idx files, in any order, until they make a data set. Names are no guide, so counts decide:
// images go with as many labels, and the larger of two such pairs is the training set.

import { formatCountOf } from '../../shared/format.js';
import type { Dataset, Examples } from '../dataset.js';
import type { IdxFile } from './idx.js';

const partnerKind = ({ kind }: IdxFile): IdxFile['kind'] => (kind === 'images' ? 'labels' : 'images');

export class Collection {
  /** Oldest first. */
  #files: IdxFile[] = [];

  get files(): readonly IdxFile[] {
    return this.#files;
  }

  /** Gives the earlier file of the same kind and count, if there is one. The new file takes its place. */
  add(file: IdxFile): IdxFile | undefined {
    const replaced = this.#find(file.kind, file.count);
    this.#files = [...this.#files.filter((each) => each !== replaced), file];
    return replaced;
  }

  /** Says what a file holds, and what it lacks. */
  describe(file: IdxFile): string {
    const [held, needed] = [file.kind, partnerKind(file)].map((kind) => formatCountOf(file.count, kind));
    return `${file.name} holds ${held}${this.isPaired(file) ? '' : `, but no file holds ${needed}`}.`;
  }

  isPaired(file: IdxFile): boolean {
    return this.#find(partnerKind(file), file.count) !== undefined;
  }

  /** Whether the files have more counts than the two that a data set has, so that one of them is wrong. */
  get isMismatched(): boolean {
    return new Set(this.#files.map(({ count }) => count)).size > 2;
  }

  /** The data set of the two newest pairs, once there are two. */
  get dataset(): Dataset | undefined {
    const pairs = this.#files.flatMap((file): Examples[] => {
      const labels = file.kind === 'images' && this.#find('labels', file.count);
      return labels ? [{ pixels: file.bytes, labels: labels.bytes }] : [];
    });
    const [train, test] = pairs.slice(-2).sort((a, b) => b.labels.length - a.labels.length);
    return test && { train, test };
  }

  #find(kind: IdxFile['kind'], count: number): IdxFile | undefined {
    return this.#files.find((file) => file.kind === kind && file.count === count);
  }
}
