import * as gw from 'gradwire';

/** Reads the tensor that `fn` returns, and frees all that it made: a read that has begun still resolves. */
export function compute<D extends gw.DType = 'float32'>(fn: () => gw.Tensor): Promise<gw.TensorData[D]> {
  const result = gw.tidy(fn);
  const values = result.data<D>();
  result.dispose();
  return values;
}
