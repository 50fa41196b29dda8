// What a node calls the arguments of each public op. Stored graphs hold these names, so none may change.

/**
 * Each key lists parameters in order, and its value the ops that have them.
 *
 * `@x` is a tensor, `@x?` an optional one, `@xs[]` a list of tensors and `...@xs` the remaining arguments. A name
 * without `@` is an attribute. Braces hold the fields of the options.
 */
const OPS: Record<string, string> = {
  'shape value dtype': 'fill',
  'shape dtype': 'zeros ones',
  'numRows numColumns batchShape dtype': 'eye',
  'start stop step dtype': 'range',
  'start stop num': 'linspace',
  'shape minval maxval seed': 'randomUniformInt',
  'shape minval maxval dtype seed': 'randomUniform',
  'shape mean stdDev dtype seed': 'randomNormal truncatedNormal',
  'shape dtype seed': 'randomStandardNormal',
  'shape alpha beta dtype seed': 'randomGamma',
  '@x {axis seed}': 'randomPermutation',
  '@seed': 'randomKey',
  '@key count': 'splitKey',

  '@x': `reciprocal sqrt rsqrt exp expm1 log log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh
    atanh erf erfc elu selu sigmoid softplus logSigmoid silu toFloat neg abs sign square floor ceil round
    relu relu6 conj identity clone stopGradient zerosLike onesLike flatten diag toInt shape toBool
    logicalNot isNaN isInf isFinite real imag angle bitwiseNot invert log2 log10 lgamma digamma dequantize fft ifft
    spectral.fft spectral.ifft spectral.fft2 spectral.ifft2`,
  '@x format': 'quantize',
  '@x dtype': 'cast bitcast',
  '@real @imag': 'complex',
  '@x alpha': 'leakyRelu step',
  '@x @alpha': 'prelu',
  '@x {approximate}': 'gelu',
  '@x message': 'checkNumerics',
  '@a @b': `add sub mul floorDiv mod pow maximum minimum squaredDifference dot outerProduct div divNoNan atan2
    equal notEqual less lessEqual greater greaterEqual logicalAnd logicalOr logicalXor
    bitwiseAnd bitwiseOr bitwiseXor leftShift rightShift linalg.solve`,
  '@x @min @max': 'clipByValue',
  '@y @dy': 'sqrtGrad',
  '@dy @features': 'reluGrad',
  '@condition @a @b': 'where',

  '@x axis keepDims': 'sum prod mean logSumExp euclideanNorm max min all any moments variance std median',
  '@x ord axis keepDims': 'norm',
  '@x axis': 'argMax argMin expandDims squeeze reverse unstack',
  '@x axis exclusive reverse': 'cumsum cumprod',
  '@x {axis descending}': 'argSort sort',
  '@x k sorted': 'topk',
  '@sortedSequence @values side': 'searchSorted',

  '@x shape': 'reshape broadcastTo ensureShape',
  '@s0 @s1': 'broadcastArgs',
  '@x axis1 axis2': 'swapAxes',
  '@x repeats axis': 'repeat',
  '@x @indices axis': 'takeAlongAxis',
  '@x perm': 'transpose',
  '@x from to': 'moveAxis',
  '@x reps': 'tile',
  '@x blockSize dataFormat': 'depthToSpace',
  '@tensors[] axis': 'concat stack',
  '@tensors[]': 'addN identityN',
  '@x @y? {indexing}': 'meshgrid',
  '@x begin end strides beginMask endMask ellipsisMask newAxisMask shrinkAxisMask': 'stridedSlice',
  '@x numOrSizeSplits axis': 'split',
  '@x shift axis': 'roll',
  '@x @begin size': 'slice',
  '@x @update @begin': 'sliceUpdate',
  '@x paddings constantValue': 'pad',
  '@x paddings mode': 'mirrorPad',
  '@x blockShape paddings': 'spaceToBatchND',
  '@x blockShape crops': 'batchToSpaceND',

  '@x @indices axis batchDims': 'gather',
  '@x @indices': 'gatherND',
  '@indices @updates shape': 'scatterND',
  '@tensor @indices @updates': 'tensorScatterAdd tensorScatterUpdate',
  '@x @segmentIds numSegments': 'unsortedSegmentSum',
  '@x @weights? size': 'bincount',
  '@indices depth onValue offValue dtype': 'oneHot',
  '@labels @predictions numClasses': 'confusionMatrix',

  '@a @b transposeA transposeB': 'matMul',
  'equation ...@tensors': 'einsum',
  '@x numLower numUpper': 'linalg.bandPart',
  '@x k': 'tril triu',
  '@x {offset axis1 axis2}': 'diagonal trace',
  '@a': 'linalg.cholesky linalg.inv linalg.det linalg.slogdet linalg.eigh linalg.svd linalg.expm',
  '@a @b {lower transpose}': 'linalg.triangularSolve',
  '@a @b {rcond}': 'linalg.lstsq',
  '@a {rcond}': 'linalg.pinv',
  '@x fullMatrices': 'linalg.qr',
  '@xs': 'linalg.gramSchmidt',

  '@x fftLength': 'rfft irfft spectral.rfft spectral.irfft spectral.rfft2 spectral.irfft2',
  windowLength: 'signal.hannWindow signal.hammingWindow',
  '@signal frameLength frameStep padEnd padValue': 'signal.frame',
  '@frames frameStep': 'signal.overlapAndAdd',
  '@signal frameLength frameStep fftLength windowFn': 'signal.stft',
  '@spectra frameLength frameStep fftLength windowFn': 'signal.inverseStft',
  'numMels fftLength sampleRate {lowest highest scale}': 'signal.melFilters',

  '@x @bias {dataFormat}': 'biasAdd',
  '@dy {dataFormat}': 'biasAddGrad',
  '@x @filter stride pad dataFormat dilation dimRoundingMode': 'conv1d',
  '@x @filter strides pad dataFormat dilations dimRoundingMode': 'conv2d depthwiseConv2d',
  '@x @filter strides pad dataFormat dilations': 'conv3d',
  '@x @filter outputShape strides pad dimRoundingMode': 'conv2dTranspose',
  '@x @filter outputShape strides pad': 'conv3dTranspose',
  '@x @depthwiseFilter @pointwiseFilter strides pad dilation dataFormat': 'separableConv2d',
  '@x filterSize strides pad dimRoundingMode': 'maxPool avgPool',
  '@x filterSize strides pad dimRoundingMode dataFormat': 'maxPool3d avgPool3d',
  '@x windowShape poolingType pad dilations strides dimRoundingMode': 'pool',
  '@x @scale? @offset? {epsilon}': 'layerNorm',
  '@x groups @scale? @offset? {epsilon}': 'groupNorm',
  '@x @filter outputShape stride pad': 'conv1dTranspose',
  '@x @filter strides pad dilations dataFormat': 'dilation2d',
  '@x filterSize strides pad includeBatchInIndex': 'maxPoolWithArgmax',
  '@forgetBias @lstmKernel @lstmBias @data @c @h': 'basicLSTMCell',
  '@v @x @decay @step? zeroDebias': 'movingAverage',
  '@x {@offset? base interleaved scaling}': 'rope',
  '@logits {temperature topK topP seed}': 'sampleLogits',
  '@x @scale? {epsilon}': 'rmsNorm',
  '@x @mean @variance @offset? @scale? varianceEpsilon': 'batchNorm',
  '@x depthRadius bias alpha beta': 'localResponseNormalization',
  '@q @k @v {scale causal window @mask? @keyLength?}': 'attention',
  '@logits axis': 'softmax logSoftmax',
  '@labels @logits {ignoreLabel}': 'sparseSoftmaxCrossEntropyWithLogits',
  '@labels @logits': 'softmaxCrossEntropyWithLogits',
  '@x rate noiseShape seed': 'dropout',
  '@logits numSamples seed normalized': 'multinomial',

  '@losses @weights? reduction': 'losses.computeWeightedLoss',
  '@labels @predictions @weights? reduction':
    'losses.absoluteDifference losses.meanSquaredError losses.hingeLoss',
  '@labels @predictions axis @weights? reduction': 'losses.cosineDistance',
  '@labels @predictions @weights? delta reduction': 'losses.huberLoss',
  '@labels @predictions @weights? epsilon reduction': 'losses.logLoss',
  '@multiClassLabels @logits @weights? labelSmoothing reduction': 'losses.sigmoidCrossEntropy',
  '@onehotLabels @logits @weights? labelSmoothing reduction': 'losses.softmaxCrossEntropy',

  '@images size alignCorners halfPixelCenters': 'image.resizeBilinear image.resizeNearestNeighbor',
  '@images': 'image.flipLeftRight image.rgbToGrayscale image.grayscaleToRGB',
  '@image @boxes @boxInd cropSize method extrapolationValue': 'image.cropAndResize',
  '@images @grid {mode paddingMode alignCorners}': 'image.gridSample',
  '@image @transforms interpolation fillMode fillValue outputShape': 'image.transform',
  '@image radians fillValue center': 'image.rotateWithOffset',
  '@image method inverted threshValue': 'image.threshold',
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

function parse(text: string): Signature {
  const [positional, options = ''] = text.split(/[{}]/);
  return {
    parameters: [
      ...words(positional).map((word) => parameterOf(word, false)),
      ...words(options).map((word) => parameterOf(word, true)),
    ],
  };
}

export const SIGNATURES: ReadonlyMap<string, Signature> = new Map(
  Object.entries(OPS).flatMap(([text, ops]) => words(ops).map((op) => [op, parse(text)] as const)),
);

/** A node can give an op that the table lacks any tensors, but no attributes, since those have no names. */
export const signatureOf = (op: string): Signature => SIGNATURES.get(op) ?? parse('...@tensors');
