// Subgroup matrices, with which a GPU's tensor cores are reached. They are a draft, which browsers offer only behind a flag.

export const SUBGROUP_MATRIX = 'chromium-experimental-subgroup-matrix' as GPUFeatureName;

/** One multiplication is of M x K by K x N. */
export interface SubgroupMatrices {
  readonly M: number;
  readonly N: number;
  readonly K: number;
  /** The size of the largest subgroup. */
  readonly lanes: number;
}

interface Config extends Omit<SubgroupMatrices, 'lanes'> {
  readonly componentType: string;
  readonly resultComponentType: string;
}

/** The draft's syntax has changed before, so the form that the kernel uses is tried. */
const PROBE = `enable f16;
enable chromium_experimental_subgroup_matrix;
var<workgroup> tile: array<f16, 64>;
fn probe() { _ = subgroupMatrixLoad<subgroup_matrix_left<f16, 8, 8>, col_major>(&tile, 0, 8); }`;

/** The largest shape that takes float16 and sums in float32, if the device has one that shaders/tiled/ can use. */
export async function findSubgroupMatrices(
  device: GPUDevice,
  info: GPUAdapterInfo,
): Promise<SubgroupMatrices | undefined> {
  if (!device.features.has(SUBGROUP_MATRIX) || device.limits.maxComputeWorkgroupStorageSize < 2 ** 15)
    return undefined;
  const { subgroupMatrixConfigs: configs = [], subgroupMaxSize: lanes = Infinity } =
    info as GPUAdapterInfo & {
      subgroupMatrixConfigs?: Config[];
    };
  const [best] = configs
    .filter(
      ({ componentType, resultComponentType, M, N, K }) =>
        componentType === 'f16' &&
        resultComponentType === 'f32' &&
        [M, N, K].every((size) => 32 % size === 0),
    )
    .sort((a, b) => b.M * b.N - a.M * a.N);
  if (!best || lanes > 64) return undefined;
  device.pushErrorScope('validation');
  device.createShaderModule({ code: PROBE });
  return (await device.popErrorScope()) ? undefined : { M: best.M, N: best.N, K: best.K, lanes };
}
