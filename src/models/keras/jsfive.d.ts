// The part of this library that is used. It ships no types.
declare module 'jsfive' {
  export class Dataset {
    readonly shape: number[];
    /** As NumPy writes it, such as `'<f4'`. */
    readonly dtype: unknown;
    readonly value: number[];
  }

  export class Group {
    readonly keys: string[];
    get(name: string): Group | Dataset;
  }

  export class File extends Group {
    constructor(bytes: ArrayBuffer, name: string);
  }
}
