// The webcam, shown in a <video>. Nothing asks for it before `turnOn`.

import { capture, type Pixels } from '../pictures.js';

const CAUSES: Partial<Record<string, string>> = {
  NotAllowedError: 'The camera was refused. To use it, allow it in the browser’s settings for this site.',
  NotFoundError: 'No camera was found.',
  NotReadableError: 'The camera did not start. Another program may be using it.',
};

export class Camera {
  readonly #video: HTMLVideoElement;
  readonly #onChange: (problem?: string) => void;
  #stream: MediaStream | undefined;

  /** `onChange` is called when the camera has gone on or off, or has failed to. */
  constructor(video: HTMLVideoElement, onChange: (problem?: string) => void) {
    this.#video = video;
    this.#onChange = onChange;
  }

  get isOn(): boolean {
    return this.#stream !== undefined;
  }

  async turnOn(): Promise<void> {
    if (!navigator.mediaDevices) return this.#onChange('A camera needs a page on HTTPS or localhost.');
    try {
      this.#stream = await navigator.mediaDevices.getUserMedia({
        video: { width: 320, height: 240, facingMode: 'user' },
      });
      this.#stream.getVideoTracks()[0].onended = () => this.turnOff('The camera was disconnected.');
      this.#video.srcObject = this.#stream;
      await this.#video.play();
      this.#onChange();
    } catch (error) {
      const { name, message } = error as Error;
      this.turnOff(CAUSES[name] ?? `The camera did not start (${message}).`);
    }
  }

  turnOff(problem?: string): void {
    for (const track of this.#stream?.getTracks() ?? []) track.stop();
    this.#stream = undefined;
    this.#video.srcObject = null;
    this.#onChange(problem);
  }

  /** The current frame, if there is one. */
  capture(): Promise<Pixels> | undefined {
    return this.#video.readyState >= HTMLMediaElement.HAVE_CURRENT_DATA ? capture(this.#video) : undefined;
  }

  /** Calls `handle` for new frames. Those that come while it is busy are dropped, so it never falls behind. */
  watch(handle: () => Promise<void>): void {
    this.#video.requestVideoFrameCallback(() => void handle().then(() => this.watch(handle)));
  }
}
