// How much work a thread takes at least. Both the kernels and the code that plans their jobs import these.

export const COLUMNS_IN_UNIT = 64;
export const BUTTERFLIES_IN_UNIT = 1024;
export const TWIDDLES_IN_UNIT = 256;
