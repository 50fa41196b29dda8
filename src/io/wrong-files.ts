// Recognises files that users get by mistake, such as a login page or a pickle, so that the error can say what to do.

/* eslint-disable no-control-regex -- These patterns match bytes. */

import { invalid, messageOf, type GradwireError } from '../protocol/status.js';
import { unsupported } from './errors.js';

/** One character for each byte. */
export const textOf = (head: Uint8Array): string => String.fromCharCode(...head);

type Signs = readonly (readonly [RegExp, () => GradwireError])[];

const HTML_PAGE = 'it is an HTML page, not the file itself. The URL may be wrong, or need a login';

export const isHtmlPageError = (error: unknown): boolean => messageOf(error).endsWith(HTML_PAGE);

/** What a server gives in the place of a file. These cannot be mistaken for raw weights, so every file is tested. */
const PLACEHOLDER_FILES: Signs = [
  [
    /^(\xef\xbb\xbf)?version https:\/\/(git-lfs|hawser)\.github\.com\/spec\//,
    () =>
      invalid(
        'it is a Git LFS pointer, not the file itself. Run git lfs pull, or use the link that downloads it',
      ),
  ],
  [
    /^(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(!doctype html|html|head|body|title|meta|script)[\s>]/i,
    () => invalid(HTML_PAGE),
  ],
];

export const pickled = (): GradwireError =>
  unsupported(
    'it is a Python pickle, as PyTorch writes, which is code and is never run. Save it as safetensors',
  );

export const kerasFile = (): GradwireError =>
  unsupported(
    'it is a Keras or HDF5 file. loadModel opens a .keras file. In Python, save the model as one, or use model.export(folder), or save the weights as .npz',
  );

/** Tested only once no known format has matched. */
const OTHER_FORMATS: Signs = [
  [/^(\x80[\x02-\x05]|\(dp0\n|\(lp0\n|cnumpy|ccopy_reg|ccollections)/, pickled],
  [/^\x89HDF\r\n/, kerasFile],
  [/^GGUF/, () => unsupported('it is a GGUF file. Open it with loadWeights, or with loadLanguageModel')],
  [
    /^\x1f\x8b\x08/,
    () => unsupported('it is compressed with gzip. Unpack it, or serve it with Content-Encoding'),
  ],
  [/^(\xef\xbb\xbf)?\s*<[?!a-z][ -~]{3}/i, () => invalid('it is an HTML or XML page, not the file itself')],
];

const recognised = (signs: Signs, head: Uint8Array): GradwireError | undefined => {
  const text = textOf(head);
  return signs.find(([pattern]) => pattern.test(text))?.[1]();
};

export const placeholderFileError = (head: Uint8Array): GradwireError | undefined =>
  recognised(PLACEHOLDER_FILES, head);

export const otherFormatError = (head: Uint8Array): GradwireError | undefined =>
  recognised(OTHER_FORMATS, head);
