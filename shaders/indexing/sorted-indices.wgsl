// Takes the first `params.count` indices of each sorted row.

fn run(index: i32) {
  output[index] = sorted[index / params.count * params.length + index % params.count].y;
}
