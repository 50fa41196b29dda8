// A button that acts once when it is pressed, and again and again while it is held.

const FIRST_REPEAT_MS = 350;
const REPEAT_MS = 100;

const isPress = ({ key }: KeyboardEvent): boolean => key === ' ' || key === 'Enter';

/** The next repeat waits for `act`, so a slow device is given no more than it can do. */
export function onHold(button: HTMLButtonElement, act: () => Promise<void>): void {
  let hold: symbol | undefined;

  function release(): void {
    hold = undefined;
    button.classList.remove('held');
  }

  async function press(): Promise<void> {
    const thisHold = (hold = Symbol());
    button.classList.add('held');
    for (let pause = FIRST_REPEAT_MS; hold === thisHold; pause = REPEAT_MS) {
      // A disabled button is not told of the release.
      if (button.disabled) return release();
      await Promise.all([act(), new Promise((resolve) => setTimeout(resolve, pause))]);
    }
  }

  button.addEventListener('pointerdown', (event) => {
    if (event.button === 0) void press();
  });
  button.addEventListener('keydown', (event) => {
    if (!isPress(event)) return;
    event.preventDefault();
    if (!event.repeat) void press();
  });
  button.addEventListener('keyup', (event) => {
    if (!isPress(event)) return;
    event.preventDefault();
    release();
  });
  for (const type of ['pointerup', 'pointerleave', 'pointercancel', 'blur'])
    button.addEventListener(type, release);
  // Assistive technology clicks with neither a pointer nor a key.
  button.addEventListener('click', ({ detail }) => {
    if (detail === 0) void act();
  });
  // A long touch would open a menu.
  button.addEventListener('contextmenu', (event) => event.preventDefault());
}
