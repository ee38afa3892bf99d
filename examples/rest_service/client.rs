//! Sends the service some requests, so that there is something to record.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// Four users at once, for about three seconds.
pub(crate) async fn send_requests(service: SocketAddr) -> io::Result<()> {
    let users: Vec<_> = (1..=4).map(|user| tokio::spawn(act_as(user, service))).collect();
    for user in users {
        user.await??;
    }
    Ok(())
}

async fn act_as(user: usize, service: SocketAddr) -> io::Result<()> {
    for round in 1..=100 {
        let number = (round * 7 + user * 13) % 40;
        let key = format!("item-{number}");
        request(service, "PUT", &key, &"x".repeat(number * 512)).await?;
        request(service, "GET", &key, "").await?;
        if round % 3 == 0 {
            request(service, "GET", &format!("old-{user}-{round}"), "").await?;
        }
        if number % 16 == 1 {
            request(service, "GET", "missing", "").await?;
        }
        tokio::time::sleep(Duration::from_millis(5 + number as u64 / 2)).await;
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
