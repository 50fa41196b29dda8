// Some peers size their thread pools by the browser's count of cores.

/** Starts one while the browser gives that count. */
export async function withCores<T>(cores: number | undefined, start: () => Promise<T>): Promise<T> {
  Object.defineProperty(navigator, 'hardwareConcurrency', { value: cores, configurable: true });
  try {
    return await start();
  } finally {
    Reflect.deleteProperty(navigator, 'hardwareConcurrency');
  }
}
