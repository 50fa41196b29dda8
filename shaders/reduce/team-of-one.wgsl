// A row is folded by a team of TEAM threads, and `across_team` gives each of them the `combine` of all their
// partial results. Here the team is a single thread, which needs no barrier.

fn across_team(partial: Partial, local: i32) -> Partial { return partial; }
