// The entry of `gradwire/graph`. A stored graph may hold the nodes of a loaded model, so their ops come with it.

import { addForeignOps } from '../graph/ops/index.js';
import { onnxOps } from '../models/onnx/ops/index.js';
import { tensorFlowOps } from '../models/tensorflow/ops/index.js';

export * from '../graph/index.js';

addForeignOps(tensorFlowOps);
addForeignOps(onnxOps);
