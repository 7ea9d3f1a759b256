//! Every reader gets the same reply, whatever the network does.
//!
//! `SEEDS=1234..1235` runs other seeds.

use std::ops::Range;

use ai_transport_tests::simulation;

fn run(default: Range<u64>) {
    let chosen = std::env::var("SEEDS").ok().map(|range| {
        let (start, end) = range.split_once("..").expect("SEEDS is a range, such as 0..100");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let mut totals = [0; 6];
    for seed in chosen.clone().unwrap_or(default) {
        let met = simulation::run(seed);
        let counts = [met.refused, met.rate_limited, met.lost_acks, met.late, met.resumed, met.breaks];
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
    println!("refusals, rate refusals, lost acknowledgements, late writes, resumes, breaks: {totals:?}");
    assert!(chosen.is_some() || !totals.contains(&0), "a kind of fault never happened");
}

#[test]
fn quick() {
    run(0..300);
}

#[test]
#[ignore = "slow without --release"]
fn ten_thousand_seeds() {
    run(0..10_000);
}
