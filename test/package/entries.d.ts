// Every entry of the built package as one module, which is what API Extractor reports on.

export * from '../../dist/index.js';
import * as nn from '../../dist/nn.js';
import * as graph from '../../dist/graph.js';
import * as io from '../../dist/io.js';
import * as exchange from '../../dist/exchange.js';
import * as debug from '../../dist/debug.js';
import * as cluster from '../../dist/cluster.js';
import * as text from '../../dist/text.js';
export { cluster, debug, exchange, graph, io, nn, text };
