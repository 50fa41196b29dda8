alias Partial = vec3f;
fn nothing() -> Partial { return Partial(); }
fn combine(a: Partial, b: Partial) -> Partial { return a + b; }
