// The public ops that a node can name, and what it calls their arguments. These names are stored, so none may change.

/**
 * The parameters in order, and after `->` the dtype of each result.
 *
 * `@x` is a tensor, `@x?` an optional one, `@xs[]` a list and `...@xs` the remaining arguments. Braces hold options.
 * A result's dtype matters only if no stand-in fits the op: `same` is that of the first tensor, `widest` that of all
 * but indices, and `numeric` is int32 at least.
 */
const OPS: Record<string, string> = {
  'shape value dtype -> float32': 'fill',
  'shape dtype -> float32': 'zeros ones',
  'numRows numColumns batchShape dtype -> float32': 'eye',
  'start stop step dtype -> float32': 'range',
  'start stop num -> float32': 'linspace',
  'shape minval maxval seed -> int32': 'randomUniformInt',
  'shape minval maxval dtype seed -> float32': 'randomUniform',
  'shape mean stdDev dtype seed -> float32': 'randomNormal truncatedNormal',
  'shape dtype seed -> float32': 'randomStandardNormal',

  '@x -> float32': `reciprocal sqrt rsqrt exp expm1 log log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    erf elu selu sigmoid softplus logSigmoid silu toFloat`,
  '@x -> numeric': 'neg abs sign square floor ceil round relu relu6',
  '@x -> same': 'conj identity clone stopGradient zerosLike onesLike flatten diag',
  '@x -> int32': 'toInt shape',
  '@x -> bool': 'toBool logicalNot isNaN isInf isFinite',
  '@x dtype -> same': 'cast',
  '@x alpha -> float32': 'leakyRelu step',
  '@x @alpha -> float32': 'prelu',
  '@x {approximate} -> float32': 'gelu',
  '@x message -> same': 'checkNumerics',
  '@a @b -> numeric': 'add sub mul floorDiv mod pow maximum minimum squaredDifference dot outerProduct',
  '@a @b -> float32': 'div divNoNan atan2',
  '@a @b -> bool': 'equal notEqual less lessEqual greater greaterEqual logicalAnd logicalOr logicalXor',
  '@x @min @max -> numeric': 'clipByValue',
  '@y @dy -> float32': 'sqrtGrad',
  '@dy @features -> same': 'reluGrad',
  '@condition @a @b -> widest': 'where',

  '@x axis keepDims -> numeric': 'sum prod',
  '@x axis keepDims -> float32': 'mean logSumExp euclideanNorm',
  '@x axis keepDims -> same': 'max min all any',
  '@x axis keepDims -> float32 float32': 'moments',
  '@x ord axis keepDims -> float32': 'norm',
  '@x axis -> int32': 'argMax argMin',
  '@x axis exclusive reverse -> numeric': 'cumsum cumprod',
  '@x {axis descending} -> int32': 'argSort',
  '@x {axis descending} -> same': 'sort',
  '@x k sorted -> same int32': 'topk',
  '@sortedSequence @values side -> int32': 'searchSorted',

  '@x shape -> same': 'reshape broadcastTo',
  '@x perm -> same': 'transpose',
  '@x from to -> same': 'moveAxis',
  '@x axis -> same': 'expandDims squeeze reverse unstack',
  '@x reps -> same': 'tile',
  '@x blockSize dataFormat -> same': 'depthToSpace',
  '@tensors[] axis -> widest': 'concat stack',
  '@tensors[] -> numeric': 'addN',
  '@tensors[] -> same': 'identityN',
  '@x @y? {indexing} -> same': 'meshgrid',
  '@x begin end strides beginMask endMask ellipsisMask newAxisMask shrinkAxisMask -> same': 'stridedSlice',
  '@x numOrSizeSplits axis -> same': 'split',
  '@x shift axis -> same': 'roll',
  '@x @begin size -> same': 'slice',
  '@x @update @begin -> widest': 'sliceUpdate',
  '@x paddings constantValue -> same': 'pad',
  '@x paddings mode -> same': 'mirrorPad',
  '@x blockShape paddings -> same': 'spaceToBatchND',
  '@x blockShape crops -> same': 'batchToSpaceND',

  '@x @indices axis batchDims -> same': 'gather',
  '@x @indices -> same': 'gatherND',
  '@indices @updates shape -> widest': 'scatterND',
  '@tensor @indices @updates -> numeric': 'tensorScatterAdd',
  '@tensor @indices @updates -> widest': 'tensorScatterUpdate',
  '@x @segmentIds numSegments -> numeric': 'unsortedSegmentSum',
  '@x @weights? size -> numeric': 'bincount',
  '@indices depth onValue offValue dtype -> int32': 'oneHot',
  '@labels @predictions numClasses -> int32': 'confusionMatrix',

  '@a @b transposeA transposeB -> numeric': 'matMul',
  'equation ...@tensors -> numeric': 'einsum',
  '@x numLower numUpper -> same': 'linalg.bandPart',

  '@x @bias {dataFormat} -> numeric': 'biasAdd',
  '@dy {dataFormat} -> numeric': 'biasAddGrad',
  '@x @filter stride pad dataFormat dilation dimRoundingMode -> float32': 'conv1d',
  '@x @filter strides pad dataFormat dilations dimRoundingMode -> float32': 'conv2d depthwiseConv2d',
  '@x @filter strides pad dataFormat dilations -> float32': 'conv3d',
  '@x @filter outputShape strides pad dimRoundingMode -> float32': 'conv2dTranspose',
  '@x @filter outputShape strides pad -> float32': 'conv3dTranspose',
  '@x @depthwiseFilter @pointwiseFilter strides pad dilation dataFormat -> float32': 'separableConv2d',
  '@x filterSize strides pad dimRoundingMode -> float32': 'maxPool avgPool',
  '@x filterSize strides pad dimRoundingMode dataFormat -> float32': 'maxPool3d avgPool3d',
  '@x windowShape poolingType pad dilations strides dimRoundingMode -> float32': 'pool',
  '@x @scale? @offset? {epsilon} -> float32': 'layerNorm',
  '@x @scale? {epsilon} -> float32': 'rmsNorm',
  '@x @mean @variance @offset? @scale? varianceEpsilon -> float32': 'batchNorm',
  '@x depthRadius bias alpha beta -> float32': 'localResponseNormalization',
  '@q @k @v {scale causal @mask? @keyLength?} -> float32': 'attention',
  '@logits axis -> float32': 'softmax logSoftmax',
  '@labels @logits {ignoreLabel} -> float32': 'sparseSoftmaxCrossEntropyWithLogits',
  '@labels @logits -> float32': 'softmaxCrossEntropyWithLogits',
  '@x rate noiseShape seed -> float32': 'dropout',
  '@logits numSamples seed normalized -> int32': 'multinomial',

  '@losses @weights? reduction -> float32': 'losses.computeWeightedLoss',
  '@labels @predictions @weights? reduction -> float32':
    'losses.absoluteDifference losses.meanSquaredError losses.hingeLoss',
  '@labels @predictions axis @weights? reduction -> float32': 'losses.cosineDistance',
  '@labels @predictions @weights? delta reduction -> float32': 'losses.huberLoss',
  '@labels @predictions @weights? epsilon reduction -> float32': 'losses.logLoss',
  '@multiClassLabels @logits @weights? labelSmoothing reduction -> float32': 'losses.sigmoidCrossEntropy',
  '@onehotLabels @logits @weights? labelSmoothing reduction -> float32': 'losses.softmaxCrossEntropy',

  '@images size alignCorners halfPixelCenters -> float32': 'image.resizeBilinear',
  '@images size alignCorners halfPixelCenters -> same': 'image.resizeNearestNeighbor',
  '@images -> same': 'image.flipLeftRight image.rgbToGrayscale image.grayscaleToRGB',
  '@image @boxes @boxInd cropSize method extrapolationValue -> float32': 'image.cropAndResize',
};

export interface Parameter {
  readonly name: string;
  readonly kind: 'tensor' | 'list' | 'rest' | 'attribute';
  readonly isOptional: boolean;
  /** Whether it is a field of the options, which are the last argument. */
  readonly isOption: boolean;
}

export interface Signature {
  readonly parameters: readonly Parameter[];
  readonly results: readonly string[];
}

export const words = (text: string): string[] => text.match(/\S+/g) ?? [];

function parameterOf(word: string, isOption: boolean): Parameter {
  const kind = word.startsWith('...')
    ? 'rest'
    : word.endsWith('[]')
      ? 'list'
      : word.startsWith('@')
        ? 'tensor'
        : 'attribute';
  return { name: word.replace(/\W/g, ''), kind, isOptional: word.endsWith('?'), isOption };
}

function signatureOf(text: string): Signature {
  const [parameters, results] = text.split('->');
  const [positional, options = ''] = parameters.split(/[{}]/);
  return {
    parameters: [
      ...words(positional).map((word) => parameterOf(word, false)),
      ...words(options).map((word) => parameterOf(word, true)),
    ],
    results: words(results),
  };
}

export const SIGNATURES: ReadonlyMap<string, Signature> = new Map(
  Object.entries(OPS).flatMap(([text, ops]) => words(ops).map((op) => [op, signatureOf(text)] as const)),
);
