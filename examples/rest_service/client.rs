//! Sends the service some requests, so that there is something to record.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub(crate) async fn send_requests(service: SocketAddr) -> io::Result<()> {
    for number in 1..=20 {
        let key = format!("item-{number}");
        request(service, "PUT", &key, &"x".repeat(number * 512)).await?;
        request(service, "GET", &key, "").await?;
        if number % 5 == 1 {
            request(service, "GET", "missing", "").await?;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    Ok(())
}

async fn request(service: SocketAddr, method: &str, key: &str, body: &str) -> io::Result<()> {
    let request = format!(
        "{method} /values/{key} HTTP/1.1\r\nHost: {service}\r\nConnection: close\r\n\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut stream = TcpStream::connect(service).await?;
    stream.write_all(request.as_bytes()).await?;
    stream.read_to_end(&mut Vec::new()).await?;
    Ok(())
}
