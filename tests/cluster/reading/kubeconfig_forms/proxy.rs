//! A proxy that speaks HTTP's CONNECT and SOCKS 5. Whatever it is asked for, it leads to the lab's server.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::lab::Lab;

/// The only user that it lets pass, as written in a URL.
pub const USER: &str = "me:p%40ss";

pub fn start(lab: &Lab) -> SocketAddr {
    let server = lab.server().trim_start_matches("https://").to_owned();
    let listener = TcpListener::bind((lab.address(), 0)).unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = server.clone();
            thread::spawn(move || serve(client, &server));
        }
    });
    address
}

fn serve(mut client: TcpStream, server: &str) -> io::Result<()> {
    let mut first = [0];
    client.peek(&mut first)?;
    let is_admitted = if first == [5] { socks(&mut client)? } else { connect(&mut client)? };
    if is_admitted {
        let upstream = TcpStream::connect(server)?;
        for (mut from, mut to) in [(client.try_clone()?, upstream.try_clone()?), (upstream, client)] {
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
        }
    }
    Ok(())
}

fn connect(client: &mut TcpStream) -> io::Result<bool> {
    let lines = BufReader::new(&*client).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let is_admitted = head.contains(&format!("Proxy-Authorization: Basic {}", BASE64_STANDARD.encode("me:p@ss")));
    let status = if is_admitted { "200 OK" } else { "407 Proxy Authentication Required" };
    client.write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes())?;
    Ok(is_admitted)
}

/// RFC 1928 and 1929, for a client that gives a password and a host's name.
fn socks(client: &mut TcpStream) -> io::Result<bool> {
    field(client, 1)?;
    client.write_all(&[5, 2])?;
    let is_admitted = [field(client, 1)?, field(client, 0)?] == [&b"me"[..], b"p@ss"];
    client.write_all(&[1, u8::from(!is_admitted)])?;
    field(client, 4)?;
    client.read_exact(&mut [0; 2])?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(is_admitted)
}

/// Skips some bytes, and reads a length and then that many more.
fn field(client: &mut TcpStream, skipped: usize) -> io::Result<Vec<u8>> {
    let mut head = vec![0; skipped + 1];
    client.read_exact(&mut head)?;
    let mut content = vec![0; head[skipped].into()];
    client.read_exact(&mut content)?;
    Ok(content)
}
