// The kernels of linear algebra and the FFT, as a module that is fetched only when one is needed. It shares its memory with
// the main module, so it must have no static data.

export { factor, substitute } from './factors';
export { fftPass, fillTwiddles } from './fft';
