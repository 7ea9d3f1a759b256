//! Runs the real JavaScript packages in `tests/js`.

use std::io::Write as _;
use std::process::{Command, Stdio};
use std::thread;

use ai_transport::vercel::Chunk;
use serde_json::{Value, json};

/// What `script` prints, given `input`.
pub fn node(script: &str, input: &str) -> String {
    let mut child = Command::new("node")
        .args(["--import", "tsx", script])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/js"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("node must be on the PATH");
    let mut stdin = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success(), "{script} failed: has `npm ci` been run in tests/js?");
    String::from_utf8(output.stdout).unwrap()
}

/// Equality as in JavaScript, which has one kind of number.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

/// The message that `ai` 7 folds from each reply, with `error` chunks passed over. Every chunk must
/// pass the schemas of `ai` 6 and 7, and fold without a throw.
pub fn accepted_by_ai(replies: &[Vec<Chunk>]) -> Vec<Value> {
    let input: Vec<_> = replies.iter().map(|chunks| json!(chunks).to_string()).collect();
    let output = node("vercel-accept.ts", &input.join("\n"));
    let messages: Vec<_> = output.lines().map(|line| ai_transport::json::from_str(line).unwrap()).collect();
    assert_eq!(messages.len(), replies.len());
    messages
}
