// What passes between the page and the worker that runs the visitor's code. It is all plain data.

import type * as gw from 'gradwire';

export interface TensorView {
  readonly kind: 'tensor';
  readonly name: string;
  readonly dtype: gw.DType;
  readonly shape: gw.Shape;
  /** The first rows and columns of its first matrix. */
  readonly corner: number[][];
  /** The least and the greatest of its finite values, if it has any. */
  readonly range?: readonly [number, number];
  readonly nonFinite: number;
  readonly heatMap?: ImageBitmap;
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** A node, placed by its centre. */
export interface Box extends Point {
  readonly width: number;
  readonly height: number;
  readonly name: string;
  readonly title: string;
  readonly detail: string;
  readonly role: 'terminal' | 'forward' | 'gradient';
}

export interface Drawing {
  readonly width: number;
  readonly height: number;
  readonly boxes: Box[];
  readonly edges: Point[][];
  /** Of the whole graph, which may be more than are drawn. */
  readonly nodeCount: number;
}

export interface GraphView {
  readonly kind: 'graph';
  readonly name: string;
  readonly traced: Drawing;
  readonly optimized: Drawing;
}

export interface ErrorView {
  readonly kind: 'error';
  readonly message: string;
  readonly line?: number;
}

export interface TableView {
  readonly kind: 'table';
  /** The first row has the headings, and each other starts with its own. */
  readonly rows: string[][];
}

export type View =
  TensorView | GraphView | ErrorView | TableView | { readonly kind: 'text'; readonly text: string };

export interface Request {
  readonly code: string;
  readonly device: gw.DeviceName;
}

export type Reply =
  /** Views are ready in any order, and `place` is that of the code. */
  | { readonly type: 'view'; readonly place: number; readonly view: View }
  | { readonly type: 'end'; readonly milliseconds: number };
