// Numbers as the pages show them.

const wholeNumber = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });

export const formatCount = (count: number): string => wholeNumber.format(count);

export const formatPercent = (fraction: number, digits = 1): string => `${(100 * fraction).toFixed(digits)}%`;

export const formatMegabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

export const formatDuration = (seconds: number): string =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, '0')}`;
