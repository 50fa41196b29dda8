import * as gw from 'gradwire';
import { initInThread } from 'gradwire/exchange';
import { onTestFinished, vi } from 'vitest';
import { create, globals } from 'webgpu';

// Dawn aborts the process if this is collected before its devices.
const gpu = create([]);

/** Runs the engine in this thread until the test ends, on a GPUDevice that `alter` may first make into another's. */
export async function engineOnOwnDevice({ featureLevel, kernels, alter } = {}) {
  for (const [name, value] of Object.entries(globals)) vi.stubGlobal(name, value);
  const adapter = await gpu.requestAdapter(featureLevel ? { featureLevel } : {});
  const gpuDevice = await adapter.requestDevice({
    requiredFeatures: kernels === 'subgroup' ? ['subgroups'] : [],
  });
  onTestFinished(async () => {
    await gw.shutdown();
    gpuDevice.destroy();
    vi.unstubAllGlobals();
  });
  alter?.(gpuDevice);
  await gw.shutdown();
  await initInThread({ gpuDevice, kernels });
  return gpuDevice;
}
