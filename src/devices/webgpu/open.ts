// Finds an adapter and asks it for a device.

import type { DeviceOptions, WebGpuInfo } from '../../protocol/devices.js';
import { GradwireError, messageOf } from '../../protocol/status.js';
import { WebGpuDevice } from './device.js';

/** A device gets only the default limits unless it asks. These are the ones that kernels are planned from. */
const RAISED_LIMITS = [
  'maxBufferSize',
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
}

export async function findAdapter(
  { find, advice }: GpuAccess,
  options: DeviceOptions,
): Promise<{ adapter: GPUAdapter; description: string; isSoftware: boolean }> {
  const gpu = await find();
  const adapter = await gpu.requestAdapter({
    powerPreference: options.powerPreference ?? 'high-performance',
  });
  if (!adapter) throw new GradwireError('UNAVAILABLE', `WebGPU found no adapter. ${advice}`);

  const { vendor, architecture, device: model, description, isFallbackAdapter } = adapter.info;
  const name = description || [vendor, architecture].filter(Boolean).join(' ') || 'unnamed adapter';
  const isSoftware =
    isFallbackAdapter || /swiftshader|llvmpipe|lavapipe|basic.render/i.test(`${name} ${model}`);
  return { adapter, description: name, isSoftware };
}

export async function openWebGpu(gpu: GpuAccess, options: DeviceOptions): Promise<WebGpuDevice> {
  const { adapter, description: name, isSoftware: software } = await findAdapter(gpu, options);
  const hasSubgroups = adapter.features.has('subgroups');
  const kernels = options.kernels ?? (software ? 'register' : hasSubgroups ? 'subgroup' : 'workgroup');
  if (kernels === 'subgroup' && !hasSubgroups) {
    throw new GradwireError(
      'UNAVAILABLE',
      `the adapter (${name}) has no subgroups. Use kernels: 'workgroup'`,
    );
  }

  const raised = options.limits === 'default' ? [] : RAISED_LIMITS;
  const device = await adapter
    .requestDevice({
      requiredFeatures: kernels === 'subgroup' ? ['subgroups'] : [],
      requiredLimits: Object.fromEntries(raised.map((limit) => [limit, adapter.limits[limit]])),
    })
    .catch((error) => {
      throw new GradwireError('UNAVAILABLE', `the adapter (${name}) gave no device: ${messageOf(error)}`);
    });

  const largest = Math.min(device.limits.maxBufferSize, device.limits.maxStorageBufferBindingSize);
  const maxTensorBytes = largest - (largest % 16);
  const info: WebGpuInfo = { device: 'webgpu', adapter: name, software, kernels, maxTensorBytes };
  return new WebGpuDevice(device, info, options.memoryBudget ?? (software ? SOFTWARE_BUDGET : Infinity));
}
