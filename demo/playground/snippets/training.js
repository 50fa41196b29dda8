import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { show } from 'playground';

// Is a point inside the unit circle?
gw.setSeed(1);
const x = gw.randomUniform([512, 2], -1.5, 1.5);
const y = x.square().sum(1, true).less(1).toFloat();

const model = nn.sequential({
  hidden: nn.dense(2, 8, { activation: 'tanh' }),
  logit: nn.dense(8, 1),
});
const options = {
  loss: nn.losses.binaryCrossEntropy,
  metrics: { accuracy: nn.metrics.binaryAccuracy },
  optimizer: nn.adam({ learningRate: 0.05 }),
  batchSize: 64,
  epochs: 50,
};
const reports = await nn.fit(model, { x, y }, options);
show({ accuracy: reports.at(-1).training.accuracy });

// What it says at each point of a grid, and the weights that say it.
const axis = gw.linspace(-1.5, 1.5, 64);
const grid = gw.stack(gw.meshgrid(axis, axis), 2);
show({ decision: model.call(grid).squeeze().tanh() });
show(model.parameters());
