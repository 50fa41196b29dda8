// argMax and argMin as a fold over (key, index). A tie goes to the lower index, and a NaN never wins.

alias Partial = vec2i;

fn nothing() -> Partial { return vec2i(lowest_i32(), highest_i32()); }

fn lift(value: $type, index: i32) -> Partial {
  let key = order_key_$type(value);
  return vec2i(select(select(~key, key, LARGEST), lowest_i32(), is_nan(f32(value))), index);
}

fn combine(a: Partial, b: Partial) -> Partial {
  return select(a, b, (b.x > a.x) | ((b.x == a.x) & (b.y < a.y)));
}

fn result(partial: Partial) -> i32 { return partial.y; }
