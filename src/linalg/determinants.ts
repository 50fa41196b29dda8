import { op } from '../core/op.js';
import { iota, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { branch } from '../trace/loops.js';
import { luOf } from './blocked.js';
import { asMatrices, checkSquare, inFullPrecision, rowsOf, transposed, withGradient } from './matrices.js';
import { inv } from './solving.js';
import { svd } from './spectra.js';

const perMatrix = (x: Tensor): Tensor => x.reshape([...x.shape, 1, 1]);

/** The sign of the determinant, the logarithm of its magnitude, and the pivots. */
function pivotsOf(matrix: Tensor): Tensor[] {
  const [packed, order] = luOf(transposed(matrix));
  const [pivots, places] = [packed.diagonal(), iota(rowsOf(matrix))];
  const inversions = order
    .expandDims(-1)
    .greater(order.expandDims(-2))
    .logicalAnd(places.expandDims(1).less(places));
  const parity = inversions.sum([-2, -1]).bitwiseAnd(1).mul(-2).add(1).cast(matrix.dtype);
  return [pivots.sign().prod(-1).mul(parity).add(0), pivots.abs().log().sum(-1), pivots];
}

/** `[sign, log]`, where the determinant is `sign * exp(log)`. A singular matrix gives 0 and -Infinity. */
export const slogdet = op(
  'slogdet',
  (a: TensorLike): [Tensor, Tensor] =>
    inFullPrecision(checkSquare(asMatrices(a)), (matrix) =>
      withGradient(
        [matrix],
        () => pivotsOf(matrix).slice(0, 2),
        (_, [x], { dys: [, dLog] }) => [dLog && transposed(inv(x)).mul(perMatrix(dLog))],
      ),
    ) as [Tensor, Tensor],
);

/** The cofactors of a matrix that has no inverse. */
function cofactorsOf(matrix: Tensor): Tensor {
  const [u, values, vh] = svd(matrix);
  const others = values.cumprod(-1, true).mul(values.cumprod(-1, true, true));
  return u
    .mul(others.expandDims(-2))
    .matMul(vh)
    .mul(perMatrix(slogdet(u.matMul(vh))[0].stopGradient()));
}

/** The determinant. Its gradient is right for a singular matrix too. */
export const det = op('det', (a: TensorLike): Tensor => {
  const determinant = (matrix: Tensor): Tensor[] =>
    withGradient(
      [matrix],
      () => {
        const [sign, log, pivots] = pivotsOf(matrix);
        const product = pivots.abs().prod(-1);
        // A running product can leave the range of floats although the whole does not.
        return [product.where(product.isFinite().logicalAnd(product.greater(0)), log.exp()).mul(sign)];
      },
      (dy, [x], { y }) => {
        const [cofactors] = branch(
          y.equal(0).any(),
          () => [cofactorsOf(x)],
          () => [transposed(inv(x)).mul(perMatrix(y))],
        );
        return [cofactors.mul(perMatrix(dy))];
      },
    );
  return inFullPrecision(checkSquare(asMatrices(a)), determinant)[0];
});
