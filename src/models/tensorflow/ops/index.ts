// The nodes of a loaded model: TensorFlow's ops, named `tf.Conv2D` and so on, with its inputs and attributes.

import type { Prepare } from '../../../graph/ops/definition.js';
import { prepareOf } from '../../foreign-op.js';
import { arrayOps } from './arrays.js';
import { bitOps } from './bits.js';
import { castOps } from './casts.js';
import { checkOps } from './checks.js';
import { controlOps } from './control-flow.js';
import { diagonalOps } from './diagonals.js';
import { divisionOps } from './division.js';
import { imageOps } from './images.js';
import { layerOps } from './layers.js';
import { listOps } from './lists.js';
import { mathOps } from './math.js';
import { randomOps } from './random.js';
import { searchOps } from './searches.js';
import { spectrumOps } from './spectra.js';
import { statelessOps } from './stateless.js';
import { alsoForVersion1 } from './version-1.js';
import { warpingOps } from './warping.js';

export function tensorFlowOps(): Record<string, Prepare> {
  const plain = alsoForVersion1({
    ...mathOps,
    ...divisionOps,
    ...bitOps,
    ...castOps,
    ...checkOps,
    ...arrayOps,
    ...diagonalOps,
    ...layerOps,
    ...imageOps,
    ...warpingOps,
    ...spectrumOps,
    ...listOps,
    ...searchOps,
    ...randomOps,
    ...statelessOps,
  });
  const all = [...plain.map(([name, op]) => [name, prepareOf(op)] as const), ...Object.entries(controlOps)];
  return Object.fromEntries(all.map(([name, prepare]) => [`tf.${name}`, prepare]));
}
