export async function setup() {
  await import('../setup/programs.js');
}
