//! Times rivals side by side.

use std::time::Instant;

/// Words as a model writes them. One in sixteen needs escaping, and one is not ASCII.
pub const TOKENS: [&str; 16] = [
    " The", " answer", " is", " that", ",", " for", " most", " naïve", " readers", " it", " works", ".",
    "\n\n", " So", " we", " stop",
];

const ROUNDS: usize = 9;

/// Runs the rivals in turn, several times, and gives each one's median in nanoseconds for one of
/// the `count` things that a run does.
#[allow(clippy::cast_precision_loss, reason = "counts are far below 2^52")]
pub fn race<const N: usize>(count: usize, mut rivals: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..=ROUNDS {
        for (rival, times) in rivals.iter_mut().zip(&mut times) {
            let began = Instant::now();
            rival();
            times.push(began.elapsed());
        }
    }
    times.map(|mut times| {
        // The first round only warms up.
        times[1..].sort();
        times[1 + ROUNDS / 2].as_secs_f64() * 1e9 / count as f64
    })
}
