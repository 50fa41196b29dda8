// How a device is asked for, and what it says of itself.

export const DEVICE_NAMES = ['webgpu', 'cpu'] as const;

export type DeviceName = (typeof DEVICE_NAMES)[number];

/** `'auto'` is the engine's default device, whichever that turns out to be. */
export type DeviceChoice = DeviceName | 'auto';

/** A device that was registered with `gradwire/debug`. It lives on the page, and the worker never hears of it. */
export type CustomDeviceName = `custom:${string}`;

/** An engine on another machine, which `gradwire/cluster` has connected. */
export type RemoteDeviceName = `remote:${string}`;

/** A task of a TensorFlow cluster, such as `/job:worker/task:1`. */
export type TaskName = `/job:${string}/task:${number}`;

/** A device that a subpath has added. */
export type AddedDeviceName = CustomDeviceName | RemoteDeviceName | TaskName;

/** Which family of kernels runs: those for software adapters, for real GPUs, or for GPUs with subgroups. */
export type KernelFamily = 'register' | 'workgroup' | 'subgroup';

/** How a device is set up. Each takes the options that concern it. */
export interface DeviceOptions {
  /** Which WebGPU adapter to prefer where there are several. The default is `'high-performance'`. */
  readonly powerPreference?: 'low-power' | 'high-performance';
  /** `'default'` holds WebGPU to its default limits, and `'compatibility'` to the lower ones of that mode. */
  readonly limits?: 'adapter' | 'default' | 'compatibility';
  /** Forces a family of WebGPU kernels. By default the adapter decides. */
  readonly kernels?: KernelFamily;
  /** How many threads the CPU device uses where it can share memory. The default is one a core, up to 16. */
  readonly threads?: number;
  /** The most bytes that the device may hold. By default a GPU gets all it has, and the others 4 GiB. */
  readonly memoryBudget?: number;
}

export interface WebGpuInfo {
  readonly device: 'webgpu';
  /** The adapter's own description. Browsers often give only a vendor and an architecture. */
  readonly adapter: string;
  /** Whether the adapter emulates a GPU on the CPU. */
  readonly software: boolean;
  readonly kernels: KernelFamily;
  /** The size of the largest tensor that the device can hold. */
  readonly maxTensorBytes: number;
}

export interface CpuInfo {
  readonly device: 'cpu';
  /** How many threads run. It is 1 in a page that is not cross-origin isolated. */
  readonly threads: number;
  /** Whether the runtime has fused multiply-adds. */
  readonly relaxedSimd: boolean;
  /** The size of the largest tensor that the device can hold. */
  readonly maxTensorBytes: number;
}

export type DeviceInfo = WebGpuInfo | CpuInfo;

/** The engine's default device, and why it was taken. */
export type EngineInfo = DeviceInfo & { readonly reason: string };

/** One kind of device, as `listDevices` gives it. */
export interface DeviceListing {
  readonly device: DeviceName;
  readonly available: boolean;
  /** What it would run on, or why it cannot run. */
  readonly description: string;
  /** Set while it is live. */
  readonly info?: DeviceInfo;
}
