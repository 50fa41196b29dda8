// Generates docs/ops.md from the exports, and fails when the checked-in page is out of date.

import * as gw from 'gradwire';
import { basename, resolve } from 'node:path';
import { format, resolveConfig } from 'prettier';
import ts from 'typescript';
import { expect, test } from 'vitest';

const fromRoot = (path) => resolve(import.meta.dirname, '../..', path);

const SECTIONS = {
  'Making tensors': ['creation', 'random', 'distributions', 'inspection'],
  Arithmetic: ['arithmetic', 'floor-division', 'math', 'special', 'saturation', 'logic', 'selection'],
  'Bits and complex numbers': ['bits', 'complex'],
  'Reductions and scans': ['reductions', 'statistics', 'scans', 'sorting'],
  'Shapes, dtypes and devices': [
    'identity',
    'moving',
    'quantization',
    'shapes',
    'depth-to-space',
    'joining',
    'slicing',
    'blocks',
    'padding',
  ],
  Indexing: ['taking', 'gather', 'indexing', 'data-dependent', 'sets', 'checks'],
  'Linear algebra': [
    'products',
    'einsum',
    'triangles',
    'bands',
    'solving',
    'determinants',
    'qr',
    'spectra',
    'least-squares',
    'exponential',
  ],
  'Spectra and signals': ['fourier', 'spectral', 'signal'],
  Networks: [
    'activations',
    'bias',
    'convolution',
    'pooling',
    'morphology',
    'normalization',
    'attention',
    'softmax',
    'sampling',
    'rope',
    'sample-logits',
    'cells',
  ],
  Losses: ['losses'],
  Images: ['image', 'warping', 'suppression', 'browser'],
  Others: ['helpers'],
  'Ranked forms': ['ranked'],
};

const commentOf = (checker, symbol) =>
  ts.displayPartsToString(symbol.getDocumentationComment(checker)).replace(/\s+/g, ' ');

/** The fields of an op's `options`, each with its comment. */
function optionsOf(checker, signature, position) {
  if (position < 0) return [];
  const fields = checker.getNonNullableType(signature.getTypeParameterAtPosition(position)).getProperties();
  return fields.map((field) => ({ name: field.name, meaning: commentOf(checker, field) }));
}

function opsOf(checker, module, prefix = '') {
  return checker.getExportsOfModule(module).flatMap((exported) => {
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    if (symbol.flags & ts.SymbolFlags.ValueModule) return opsOf(checker, symbol, `${exported.name}.`);
    const file = symbol.valueDeclaration?.getSourceFile().fileName;
    const [signature] = /\/src\/(ops|linalg)\//.test(file)
      ? checker.getTypeOfSymbol(symbol).getCallSignatures()
      : [];
    if (!signature) return [];
    const { parameters } = checker.signatureToSignatureDeclaration(signature, ts.SyntaxKind.FunctionType);
    const names = parameters.map(
      (each) => `${each.dotDotDotToken ? '...' : ''}${each.name.escapedText}${each.questionToken ? '?' : ''}`,
    );
    const meaning = commentOf(checker, symbol);
    const options = optionsOf(checker, signature, names.indexOf('options?'));
    const text = [
      meaning,
      ...options.map((option) => `<br>Option \`${option.name}\`: ${option.meaning}`),
    ].join('');
    const mark = exported.name in gw.Tensor.prototype && exported.name !== 'buffer' ? ' •' : '';
    const row = `| \`${prefix}${exported.name}(${names.join(', ')})\`${mark} | ${text.replaceAll('|', '\\|')} |`;
    return {
      name: exported.name,
      family: basename(file, '.ts'),
      position: symbol.valueDeclaration.pos,
      meaning,
      options,
      row,
    };
  });
}

test('docs/ops.md lists every op, each with its meaning and its options', async () => {
  const { options } = ts.getParsedCommandLineOfConfigFile(fromRoot('tsconfig.json'), {}, ts.sys);
  const program = ts.createProgram([fromRoot('src/index.ts')], { ...options, types: [] });
  const checker = program.getTypeChecker();
  const ops = opsOf(checker, checker.getSymbolAtLocation(program.getSourceFile(fromRoot('src/index.ts'))));
  expect(
    ops.filter(({ family, meaning }) => !meaning || !Object.values(SECTIONS).flat().includes(family)),
  ).toEqual([]);

  expect(ops.flatMap(({ options }) => options).filter(({ meaning }) => !meaning)).toEqual([]);

  const rowsOf = (family) =>
    ops
      .filter((op) => op.family === family)
      .sort((a, b) => a.position - b.position)
      .map(({ row }) => row);
  const sections = Object.entries(SECTIONS).map(([title, families]) =>
    [`## ${title}`, '', '| Op | Meaning |', '|---|---|', ...families.flatMap(rowsOf), ''].join('\n'),
  );
  const introduction = `# Ops

This page is generated from the code. An op marked • is also a method of \`Tensor\`, so \`relu(x)\` is \`x.relu()\`.
An argument marked \`?\` takes its default when it is left out or \`null\`. \`npm run docs:api\` builds the reference, with types.
`;
  const page = fromRoot('docs/ops.md');
  const markdown = await format([introduction, ...sections].join('\n'), {
    ...(await resolveConfig(page)),
    parser: 'markdown',
  });
  await expect(markdown).toMatchFileSnapshot(page);
});
