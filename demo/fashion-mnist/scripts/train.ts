// Runs the page's training in Node, and fails if the network ends below the accuracy that it is meant to reach.

import { readFile } from 'node:fs/promises';
import * as gw from 'gradwire';
import { loadSubset } from '../files/subset.js';
import { RECIPE } from '../model.js';
import { Trainer } from '../training.js';
import { reportDevice, reportTraining } from './report.js';

const LEAST_ACCURACY = 0.85;

const data = await loadSubset((url) => readFile(url));
reportDevice(await gw.init());
process.exitCode = await reportTraining(new Trainer(RECIPE, data), LEAST_ACCURACY);
