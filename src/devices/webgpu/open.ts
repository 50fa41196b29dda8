// Finds an adapter and asks it for a device.

import type { DeviceOptions, KernelFamily, WebGpuInfo } from '../../protocol/devices.js';
import type { PackLoader } from '../../protocol/packs.js';
import { GradwireError, messageOf } from '../../protocol/status.js';
import { WebGpuDevice } from './device.js';
import { ShaderLibrary } from './shader-library.js';
import { findSubgroupMatrices, SUBGROUP_MATRIX } from './subgroup-matrices.js';

/** A device gets only the default limits unless it asks. These are the ones that kernels are planned from. */
const RAISED_LIMITS = [
  'maxBufferSize',
  'maxComputeInvocationsPerWorkgroup',
  'maxComputeWorkgroupSizeX',
  'maxComputeWorkgroupStorageSize',
  'maxStorageBufferBindingSize',
  'maxStorageBuffersPerShaderStage',
] as const;

/** A software adapter allocates from the system's memory, where running out ends the process. */
const SOFTWARE_BUDGET = 4 * 2 ** 30;

export interface GpuAccess {
  /** Rejects, with the cause, where there is no WebGPU. */
  find(): Promise<GPU>;
  /** What to do about having no adapter. */
  readonly advice: string;
  /**
   * Whether to ask for compatibility mode, in which alone a GPU with just OpenGL ES or Direct3D 11 is offered. The
   * device of any other GPU leaves that mode again. Dawn in Node is not asked, since it would start OpenGL drivers too.
   */
  readonly reachesOlderGpus?: boolean;
}

interface Described {
  readonly description: string;
  readonly isSoftware: boolean;
}

export function describeAdapter(info: Partial<GPUAdapterInfo> = {}): Described {
  const { vendor, architecture, device: model, isFallbackAdapter } = info;
  const description =
    info.description || [vendor, architecture].filter(Boolean).join(' ') || 'unnamed adapter';
  const isSoftware =
    isFallbackAdapter || /swiftshader|llvmpipe|lavapipe|basic.render/i.test(`${description} ${model}`);
  return { description, isSoftware };
}

export async function findAdapter(
  { find, advice, reachesOlderGpus }: GpuAccess,
  options: DeviceOptions,
): Promise<Described & { adapter: GPUAdapter }> {
  const gpu = await find();
  const { powerPreference = 'high-performance', limits } = options;
  const isCompatible = limits === 'compatibility' || (reachesOlderGpus && limits !== 'default');
  const featureLevel = isCompatible ? 'compatibility' : 'core';
  const adapter = await gpu.requestAdapter({ powerPreference, featureLevel });
  if (!adapter) throw new GradwireError('UNAVAILABLE', `WebGPU found no adapter. ${advice}`);
  return { adapter, ...describeAdapter(adapter.info) };
}

export function kernelsFor(
  { description, isSoftware }: Described,
  features: GPUSupportedFeatures,
  options: DeviceOptions,
): KernelFamily {
  const hasSubgroups = features.has('subgroups');
  const kernels = options.kernels ?? (isSoftware ? 'register' : hasSubgroups ? 'subgroup' : 'workgroup');
  if (kernels !== 'subgroup' || hasSubgroups) return kernels;
  throw new GradwireError(
    'UNAVAILABLE',
    `the adapter (${description}) has no subgroups. Use kernels: 'workgroup'`,
  );
}

export function settingsOf(
  { limits }: GPUDevice,
  { description: adapter, isSoftware: software }: Described,
  kernels: KernelFamily,
  options: DeviceOptions,
): [info: WebGpuInfo, budget: number] {
  const largest = Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize);
  return [
    { device: 'webgpu', adapter, software, kernels, maxTensorBytes: largest - (largest % 16) },
    options.memoryBudget ?? (software ? SOFTWARE_BUDGET : Infinity),
  ];
}

export async function openWebGpu(
  gpu: GpuAccess,
  options: DeviceOptions,
  loadPack: PackLoader,
): Promise<WebGpuDevice> {
  const found = await findAdapter(gpu, options);
  const library = await ShaderLibrary.open(loadPack);
  const { adapter, description } = found;
  const kernels = kernelsFor(found, adapter.features, options);
  const raised = (options.limits ?? 'adapter') === 'adapter' ? RAISED_LIMITS : [];
  const wanted: GPUFeatureName[] = ['timestamp-query'];
  if (kernels !== 'register') wanted.push('shader-f16');
  if (kernels === 'subgroup') wanted.push('subgroups', SUBGROUP_MATRIX);
  if (options.limits !== 'compatibility') wanted.push('core-features-and-limits');
  const device = await adapter
    .requestDevice({
      requiredFeatures: wanted.filter((feature) => adapter.features.has(feature)),
      requiredLimits: Object.fromEntries(raised.map((limit) => [limit, adapter.limits[limit]])),
    })
    .catch((error) => {
      throw new GradwireError(
        'UNAVAILABLE',
        `the adapter (${description}) gave no device: ${messageOf(error)}`,
      );
    });
  return new WebGpuDevice(
    device,
    ...settingsOf(device, found, kernels, options),
    library,
    // In Node, the device's own copy of this information lists no matrices.
    await findSubgroupMatrices(device, adapter.info),
  );
}
