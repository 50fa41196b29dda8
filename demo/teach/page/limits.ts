// What the page takes at most. It states these limits itself.

export const MIN_CLASSES = 2;
export const MAX_CLASSES = 6;
export const MAX_NAME_LENGTH = 40;
export const MAX_PICTURES = 100;
