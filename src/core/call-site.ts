// Finds the user's line in a stack. That must also work in a bundle, where Gradwire and the user share one file.

import { context } from './dispatch.js';
import { labelled, op } from './op.js';
import { Tensor } from './tensor.js';
import { tidy } from './tidy.js';

export interface CallSite {
  /** The innermost frame outside Gradwire. */
  readonly site: string;
  /** That frame and its callers. */
  readonly stack: readonly string[];
}

const FRAMES_CAPTURED = 60;
const FRAMES_KEPT = 10;

/** The current stack. With `below`, only the frames that called that function. */
function framesNow(below?: (...args: never) => unknown): string[] {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = FRAMES_CAPTURED;
  const error = new Error();
  if (below) Error.captureStackTrace?.(error, below);
  const { stack = '' } = error;
  Error.stackTraceLimit = limit;
  // V8 writes `at f (place)`, and the others `f@place`.
  return stack
    .split('\n')
    .flatMap((line) => (/:\d+:\d+\)?$/.test(line) ? line.trim().replace(/^at /, '') : []));
}

const placeOf = (frame: string): string => frame.replace(/\)$/, '').replace(/^.*?( \(|@(?=\w+:))/, '');

interface Landmarks {
  /** Where an op calls its function, a method its op, and `tidy` its function. */
  readonly places: ReadonlySet<string>;
  readonly inOp: string;
  /** The folder of Gradwire's files, if they are files of their own. */
  readonly folder: string | undefined;
}

/** Finds the places of Gradwire's own frames, by making calls that create no tensor and looking at their stacks. */
function survey(): Landmarks {
  let inMethod: string[] = [];
  const inOp = placeOf(op('probe', framesNow)()[1]);
  const spy = (): never => {
    inMethod = framesNow();
    throw new Error();
  };
  try {
    Tensor.prototype.abs.call(new Proxy([], { get: spy }));
  } catch {
    // The getter threw on purpose, to stop the op before it did anything.
  }
  // From the inside out, the stack has the method, this function, and this function's caller.
  const caller = placeOf(framesNow()[2]);
  const method = inMethod[inMethod.findIndex((frame) => placeOf(frame) === caller) - 2] ?? '';
  const places = new Set([inOp, placeOf(method), placeOf(tidy(framesNow)[1])]);
  return { places, inOp, folder: inOp.match(/^(.*[/\\])(core\.js|core[/\\]op\.ts)\b/)?.[1] };
}

let landmarks: Landmarks | undefined;

/** The user's line that runs now, or the one that called `below`. */
export function callSite(below?: (...args: never) => unknown): CallSite {
  const frames = framesNow(below);
  const { places, inOp, folder } = (landmarks ??= labelled(undefined, survey));
  const outside = frames.slice(frames.findLastIndex((frame) => placeOf(frame) === inOp) + 1);
  const isOurs = (place: string): boolean => places.has(place) || Boolean(folder && place.startsWith(folder));
  const callers = outside.filter((frame) => !isOurs(placeOf(frame)));
  const ofApp = callers.filter((frame) => !/node_modules|^node:/.test(placeOf(frame)));
  // A layer's frames look like the user's in a bundle, and a step of `fit` may have none of the user's at all.
  const isSure = ofApp.length > 0 && (folder !== undefined || inOp.includes('node_modules'));
  if (context.caller && !isSure) return context.caller;
  const stack = (ofApp.length > 0 ? ofApp : callers).slice(0, FRAMES_KEPT);
  return { site: stack[0] ?? 'a place inside Gradwire', stack };
}
