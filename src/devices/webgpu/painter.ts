// Turns a buffer of packed pixels into a bitmap, without leaving the GPU.

import pictureFile from '../../../shaders/picture.wgsl';
import type { ShaderPack } from '../../protocol/packs.js';
import type { PictureSize } from '../../protocol/picture.js';
import type { CommandQueue } from './command-queue.js';

export type Painter = (buffer: GPUBuffer, size: PictureSize) => ImageBitmap;

export function painterOf(
  device: GPUDevice,
  queue: CommandQueue,
  texts: ShaderPack,
  flush: () => void,
): Painter {
  const canvas = new OffscreenCanvas(1, 1);
  const context = canvas.getContext('webgpu')!;
  const format = 'rgba8unorm';
  context.configure({ device, format, alphaMode: 'premultiplied' });
  const module = device.createShaderModule({ code: texts[pictureFile] });
  const pipeline = device.createRenderPipeline({
    layout: 'auto',
    vertex: { module },
    fragment: { module, targets: [{ format }] },
  });
  const layout = pipeline.getBindGroupLayout(0);

  return (buffer, { width, height }) => {
    Object.assign(canvas, { width, height });
    const view = context.getCurrentTexture().createView();
    const pass = queue
      .outsidePass()
      .beginRenderPass({ colorAttachments: [{ view, loadOp: 'clear', storeOp: 'store' }] });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout, entries: [{ binding: 0, resource: { buffer } }] }));
    pass.draw(3, 1, 0, width);
    pass.end();
    flush();
    return canvas.transferToImageBitmap();
  };
}
