// Numbers as the pages show them.

const wholeNumber = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });

export const formatCount = (count: number): string => wholeNumber.format(count);

/** `plural` ends in an s that a count of one drops. */
export const formatCountOf = (count: number, plural: string): string =>
  `${formatCount(count)} ${count === 1 ? plural.slice(0, -1) : plural}`;

const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

/** A measurement, with three digits or else all of its whole ones. */
export const formatFigure = (value: number): string =>
  (value < 100 ? threeDigits : wholeNumber).format(value);

export const formatPercent = (fraction: number, digits = 1): string => `${(100 * fraction).toFixed(digits)}%`;

export const formatMegabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

export const formatDuration = (seconds: number): string =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, '0')}`;
