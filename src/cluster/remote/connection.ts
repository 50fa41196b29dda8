// A remote engine as the core sees it: one more connection, with one device.

import { Connection } from '../../core/connection.js';
import { Device } from '../../core/device.js';
import { copyTo } from '../../core/dispatch.js';
import { connect, running } from '../../core/engine.js';
import type { Handle } from '../../core/handle.js';
import { links } from '../../core/links.js';
import { Tensor } from '../../core/tensor.js';
import type { RemoteDeviceName } from '../../protocol/devices.js';
import type { Drawing, Picture } from '../../protocol/picture.js';
import { errorOf, type Status } from '../../protocol/status.js';
import type { Link } from './link.js';
import { hasDoubles, type Terms } from './wire.js';

class RemoteDevice extends Device {
  override get hasDoubles(): boolean {
    return hasDoubles((this.connection as RemoteConnection).terms);
  }

  override checkOpen(): void {
    if (this.ending) throw errorOf(this.ending);
  }
}

export class RemoteConnection extends Connection {
  readonly device: Device;
  readonly closed: Promise<Status>;
  #onClosed!: (status: Status) => void;

  constructor(
    link: Link,
    name: RemoteDeviceName,
    readonly terms: Terms,
  ) {
    super(link, { device: terms.info.device, mixedDevices: running()?.options.mixedDevices });
    this.devices = [(this.device = new RemoteDevice(this, name, new Promise(() => {})))];
    this.closed = new Promise((resolve) => (this.#onClosed = resolve));
  }

  /** A canvas belongs to the page's own engine. */
  override draw(handle: Handle, drawing: Drawing): Promise<Picture | undefined> {
    return connect().draw(copyTo(new Tensor(handle), 'auto').handle, drawing);
  }

  override forgetCanvas(id: number): void {
    running()?.forgetCanvas(id);
  }

  /** The end of a link is reported once, so that work on the other devices can go on. */
  override sync(): Promise<void> {
    return super.sync().finally(() => this.ending && links.connections.delete(this));
  }

  override close({ code, message }: Status): Promise<void> {
    // With that set, `onLost` stays silent. It speaks of the page's own engine.
    this.ending ??= { code, message: `${this.device.name}: ${message}` };
    const { ending } = this;
    this.device.ending =
      code === 'CANCELLED' ? { ...ending, code: 'FAILED_PRECONDITION' } : (this.device.ending ?? ending);
    this.#onClosed(ending);
    return super.close(ending);
  }
}
