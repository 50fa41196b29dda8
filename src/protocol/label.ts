// A node's label is the name of its op. A second line, if there is one, says where the user's program ran that op.

export const labelWith = (op: string, place: string | undefined): string => (place ? `${op}\n${place}` : op);

export const opNameIn = (label: string): string => label.split('\n', 1)[0];

/** The message of a late failure: the op, the problem, and then the place on a line of its own. */
export function failureText(label: string, problem: string): string {
  const op = opNameIn(label);
  return `${op}: ${problem}${label.slice(op.length)}`;
}
