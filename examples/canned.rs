//! A stand-in for a model, for the examples' tests.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

/// The URL of a loopback server that answers one request with a Chat Completions stream of "Hello".
pub(crate) fn chat_server() -> String {
    let chunk = |delta, finish_reason: Option<&str>| {
        let choices = json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]);
        let chunk = json!({"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "demo", "choices": choices});
        format!("data: {chunk}\n\n")
    };
    let body = [
        chunk(json!({"content": "Hel"}), None),
        chunk(json!({"content": "lo"}), None),
        chunk(json!({}), Some("stop")),
    ]
    .concat();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut connection = BufReader::new(listener.accept().unwrap().0);
        connection.fill_buf().unwrap();
        let head =
            format!("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}", body.len());
        write!(connection.get_mut(), "{head}\r\n\r\n{body}").unwrap();
        // Closing with the request unread would reset the connection.
        drop(std::io::copy(&mut connection, &mut std::io::sink()));
    });
    url
}
