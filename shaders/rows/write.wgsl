fn write_in_row(row: Row, index: i32, values: vec4f) {
  if (WIDTH == 4) {
    store(index, lanes_from(values, 0));
  } else {
    let wanted = in_row(row, index);
    if (wanted[$lane]) { store(index + $lane, lanes_from(values, $lane)); }
  }
}
