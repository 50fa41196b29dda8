// Factors matrices in place, one thread for each. shaders/science/ describes what each method leaves behind.

import { at, copy, divide, dot, rotate, subtract, swap } from './rows';
import { COLUMNS_IN_UNIT } from './units';

/** A sum of squares below this may have lost digits to underflow. The page scales the matrices to about 1. */
function tiny<T>(): T {
  return <T>(sizeof<T>() == 4 ? 1e-30 : 1e-280);
}

function cholesky<T>(rows: usize, n: i32): void {
  for (let j = 0; j < n; j++) {
    const diagonal = at<T>(rows, j * n + j);
    const root = load<T>(diagonal) > 0 ? sqrt<T>(load<T>(diagonal)) : <T>NaN;
    inline.always(divide<T>(diagonal, root, n - j));
    store<T>(diagonal, root);
    for (let r = j + 1; r < n; r++) {
      const above = at<T>(diagonal, r - j);
      inline.always(subtract<T>(at<T>(rows, r * n + r), load<T>(above), above, n - r));
    }
  }
}

function lu<T>(rows: usize, order: usize, count: i32, m: i32): void {
  for (let i = 0; i < m; i++) store<T>(at<T>(order, i), <T>i);
  for (let j = 0; j < count; j++) {
    const own = at<T>(rows, j * m);
    let chosen = j;
    let largest = <T>-1;
    for (let i = j; i < m; i++) {
      const magnitude = abs<T>(load<T>(at<T>(own, i)));
      chosen = select<i32>(i, chosen, magnitude > largest);
      largest = select<T>(magnitude, largest, magnitude > largest);
    }
    for (let r = 0; r < count; r++) inline.always(swap<T>(at<T>(rows, r * m), j, chosen));
    swap<T>(order, j, chosen);
    const below = at<T>(own, j + 1);
    if (largest != 0) inline.always(divide<T>(below, load<T>(at<T>(own, j)), m - j - 1));
    for (let r = j + 1; r < count; r++) {
      const head = at<T>(rows, r * m + j);
      inline.always(subtract<T>(at<T>(head, 1), load<T>(head), below, m - j - 1));
    }
  }
}

function qr<T>(rows: usize, taus: usize, count: i32, m: i32): void {
  for (let j = 0; j < count; j++) {
    const own = at<T>(rows, j * m + j);
    const head = load<T>(own);
    const tail = dot<T>(at<T>(own, 1), at<T>(own, 1), m - j - 1);
    if (tail <= tiny<T>()) continue;
    const beta = sqrt<T>(head * head + tail) * <T>(head < 0 ? 1 : -1);
    const tau = (beta - head) / beta;
    divide<T>(own, head - beta, m - j);
    store<T>(own, 1);
    for (let r = j + 1; r < count; r++) {
      const other = at<T>(rows, r * m + j);
      inline.always(subtract<T>(other, tau * dot<T>(own, other, m - j), own, m - j));
    }
    store<T>(own, beta);
    store<T>(at<T>(taus, j), tau);
  }
}

/** One sweep over all pairs. While it runs, the extras are the rows' squared lengths. It leaves the largest cosine in the first. */
function jacobi<T>(rows: usize, squares: usize, count: i32, m: i32): void {
  const rounding = <T>(sizeof<T>() == 4 ? 3e-8 : 6e-17);
  let largest = <T>0;
  for (let p = 0; p < count; p++)
    store<T>(at<T>(squares, p), dot<T>(at<T>(rows, p * m), at<T>(rows, p * m), m));
  for (let p = 0; p < count; p++) {
    const first = at<T>(rows, p * m);
    let alpha = load<T>(at<T>(squares, p));
    for (let q = p + 1; q < count; q++) {
      const second = at<T>(rows, q * m);
      const beta = load<T>(at<T>(squares, q));
      if (!(min<T>(alpha, beta) > tiny<T>())) continue;
      const gamma = inline.always(dot<T>(first, second, m));
      const cosine = abs<T>(gamma) / (sqrt<T>(alpha) * sqrt<T>(beta));
      if (!(cosine >= rounding)) continue;
      largest = max<T>(largest, cosine);
      const zeta = (beta - alpha) / (gamma + gamma);
      const size = abs<T>(zeta);
      const tangent = copysign<T>(1, zeta) / (size + (size > 1e9 ? size : sqrt<T>(size * size + 1)));
      const secant = sqrt<T>(tangent * tangent + 1);
      inline.always(rotate<T>(first, second, tangent / secant, tangent / (secant + 1), m));
      alpha = squareAfter<T>(first, alpha, -tangent * gamma, m);
      store<T>(at<T>(squares, q), squareAfter<T>(second, beta, tangent * gamma, m));
    }
    store<T>(at<T>(squares, p), 0);
  }
  store<T>(squares, largest);
}

/** A length that has shrunk by much is measured again, since the difference would have few digits. */
function squareAfter<T>(row: usize, before: T, change: T, m: i32): T {
  return change + change > -before ? before + change : dot<T>(row, row, m);
}

function factorAll<T>(
  first: i32,
  end: i32,
  method: i32,
  source: usize,
  result: usize,
  extras: usize,
  count: i32,
  m: i32,
): void {
  for (let matrix = first; matrix < end; matrix++) {
    const rows = at<T>(result, matrix * count * m), own = at<T>(extras, matrix * m); // prettier-ignore
    copy<T>(rows, at<T>(source, matrix * count * m), count * m);
    for (let i = 0; i < m; i++) store<T>(at<T>(own, i), 0);
    if (method == 0) cholesky<T>(rows, m);
    else if (method == 1) lu<T>(rows, own, count, m);
    else if (method == 2) qr<T>(rows, own, count, m);
    else jacobi<T>(rows, own, count, m);
  }
}

/** A unit is a matrix. `method` is its place in FACTOR_METHODS. */
export function factor(
  first: i32,
  end: i32,
  isDouble: bool,
  method: i32,
  source: usize,
  result: usize,
  extras: usize,
  count: i32,
  m: i32,
): void {
  if (isDouble) factorAll<f64>(first, end, method, source, result, extras, count, m);
  else factorAll<f32>(first, end, method, source, result, extras, count, m);
}

function substituteAll<T>(first: i32, end: i32, a: usize, b: usize, x: usize, n: i32, columns: i32): void {
  const parts = (columns + COLUMNS_IN_UNIT - 1) / COLUMNS_IN_UNIT;
  for (let unit = first; unit < end; unit++) {
    const matrix = unit / parts, column = (unit % parts) * COLUMNS_IN_UNIT; // prettier-ignore
    const start = matrix * n * columns + column, width = min(COLUMNS_IN_UNIT, columns - column); // prettier-ignore
    for (let i = 0; i < n; i++) {
      const factors = at<T>(a, (matrix * n + i) * n), own = at<T>(x, start + i * columns); // prettier-ignore
      inline.always(copy<T>(own, at<T>(b, start + i * columns), width));
      if (columns == 1) store<T>(own, load<T>(own) - dot<T>(factors, at<T>(x, start), i));
      else
        for (let k = 0; k < i; k++)
          inline.always(subtract<T>(own, load<T>(at<T>(factors, k)), at<T>(x, start + k * columns), width));
      inline.always(divide<T>(own, load<T>(at<T>(factors, i)), width));
    }
  }
}

/** Forward substitution. A unit is some columns of one matrix. */
export function substitute(
  first: i32,
  end: i32,
  isDouble: bool,
  a: usize,
  b: usize,
  x: usize,
  n: i32,
  columns: i32,
): void {
  if (isDouble) substituteAll<f64>(first, end, a, b, x, n, columns);
  else substituteAll<f32>(first, end, a, b, x, n, columns);
}
