// The devices of one engine: at most one of each kind.

import type { Backends } from '../devices/device.js';
import {
  DEVICE_NAMES,
  type DeviceChoice,
  type DeviceInfo,
  type DeviceListing,
  type DeviceName,
  type DeviceOptions,
  type EngineInfo,
} from '../protocol/devices.js';
import { errorOf, GradwireError, messageOf, statusOf, type Status } from '../protocol/status.js';
import { Aborts } from './aborts.js';
import { absentDevice } from './absent-device.js';
import { Lane } from './lane.js';
import type { Supervision } from './launcher.js';

export class Registry {
  readonly supervision: Supervision = { aborts: new Aborts(), printouts: [] };
  readonly #lanesByName = new Map<DeviceName, Lane>();
  #defaultName!: DeviceName;
  #options: DeviceOptions = {};
  readonly #backends: Backends;
  readonly #onLoss: (status: Status) => void;

  constructor(backends: Backends, onLoss: (status: Status) => void) {
    this.#backends = backends;
    this.#onLoss = onLoss;
  }

  get lanes(): Lane[] {
    return [...this.#lanesByName.values()];
  }

  /** The page opens a device before it places anything there. */
  laneOf(choice: DeviceChoice): Lane {
    return this.#lanesByName.get(choice === 'auto' ? this.#defaultName : choice)!;
  }

  async start(choice: DeviceChoice, options: DeviceOptions): Promise<EngineInfo> {
    this.#options = options;
    if (choice !== 'auto') return this.#takeAsDefault(choice, 'it was asked for');
    let hasSoftwareAdapter = false;
    let whyNot: string;
    try {
      const { description, isSoftware } = await this.#backends.webgpu.probe(options);
      if (!isSoftware) return await this.#takeAsDefault('webgpu', `there is a hardware GPU (${description})`);
      hasSoftwareAdapter = true;
      whyNot = `the only WebGPU adapter (${description}) is software, which is slower than the CPU device`;
    } catch (error) {
      whyNot = messageOf(error);
    }
    try {
      return await this.#takeAsDefault('cpu', whyNot);
    } catch (error) {
      if (hasSoftwareAdapter) return this.#takeAsDefault('webgpu', messageOf(error));
      throw new GradwireError('UNAVAILABLE', `${messageOf(error)}. Nor is there a GPU: ${whyNot}`);
    }
  }

  /** A device that is live stays as it is. */
  async open(name: DeviceName, options: DeviceOptions): Promise<DeviceInfo | Status> {
    const known = this.#lanesByName.get(name);
    try {
      return known && !known.failure ? known.device.info : await this.#add(name, options);
    } catch (error) {
      const failure = statusOf(error);
      this.#lanesByName.set(name, new Lane(absentDevice(failure), this.supervision, failure));
      return failure;
    }
  }

  async reset(name: DeviceName): Promise<void> {
    const lane = this.#lanesByName.get(name);
    this.#lanesByName.delete(name);
    await lane?.device.close();
  }

  list(): Promise<DeviceListing[]> {
    const listingOf = async (device: DeviceName): Promise<DeviceListing> => {
      const lane = this.#lanesByName.get(device);
      try {
        if (lane?.failure) throw errorOf(lane.failure);
        const { description } = await this.#backends[device].probe(this.#options);
        return { device, available: true, description, ...(lane && { info: lane.device.info }) };
      } catch (error) {
        return { device, available: false, description: messageOf(error) };
      }
    };
    return Promise.all(DEVICE_NAMES.map(listingOf));
  }

  async #takeAsDefault(name: DeviceName, reason: string): Promise<EngineInfo> {
    this.#defaultName = name;
    return { ...(await this.#add(name, this.#options)), reason };
  }

  async #add(name: DeviceName, options: DeviceOptions): Promise<DeviceInfo> {
    const lane = new Lane(await this.#backends[name].open(options), this.supervision);
    this.#lanesByName.set(name, lane);
    void lane.device.lost.then((status) => this.#lanesByName.get(name) === lane && this.#onLoss(status));
    return lane.device.info;
  }
}
