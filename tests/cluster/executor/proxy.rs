//! Stands between the program and a lab's API server, so that a test can act at the very moment of a write.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::lab::{Api, Args, Lab, Process, Run, wait_until};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Pass,
    /// The server never sees it, and no answer comes.
    HoldRequest,
    /// The server carries it out, and no answer comes.
    HoldAnswer,
    /// The server carries it out, and the connection breaks.
    LoseAnswer,
}

/// What becomes of every request, reads too.
#[derive(Clone, Copy, Default)]
pub enum Outage {
    #[default]
    None,
    /// Paths that contain this get a 404 in plain text.
    NotFound(&'static str),
    /// Connections break.
    Cut,
}

/// Called with the server, the write's number from 0, and its path.
type Judge = dyn Fn(&Api, usize, &str) -> Fate + Send + Sync;

struct Shared {
    api: Api,
    judge: Box<Judge>,
    writes: AtomicUsize,
    holding: AtomicBool,
    closed: AtomicBool,
    outage: Mutex<Outage>,
}

pub struct Proxy<'a> {
    lab: &'a Lab,
    address: String,
    shared: Arc<Shared>,
}

impl<'a> Proxy<'a> {
    pub fn start(lab: &'a Lab, judge: impl Fn(&Api, usize, &str) -> Fate + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((lab.address(), 0)).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (writes, holding, closed, outage) = Default::default();
        let shared = Arc::new(Shared { api: Api::clone(lab), judge: Box::new(judge), writes, holding, closed, outage });
        let server = Arc::clone(&shared);
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !server.closed.load(SeqCst)) {
                let server = Arc::clone(&server);
                thread::spawn(move || {
                    let mut reader = BufReader::new(stream);
                    while server.relay(&mut reader).is_some() {}
                });
            }
        });
        Proxy { lab, address, shared }
    }

    pub fn passing(lab: &'a Lab) -> Self {
        Proxy::start(lab, |_, _, _| Fate::Pass)
    }

    pub fn set_outage(&self, outage: Outage) {
        *self.shared.outage.lock().unwrap() = outage;
    }

    pub fn command(&self, args: impl Args) -> Command {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "proxied",
            "clusters": [{"name": "proxied", "cluster": {"server": format!("http://{}", self.address)}}],
            "users": [{"name": "anyone", "user": {}}],
            "contexts": [{"name": "proxied", "context": {"cluster": "proxied", "user": "anyone"}}],
        });
        let mut command = self.lab.command(args);
        command.env(
            "KUBECONFIG",
            self.lab.write(&format!("{}.kubeconfig", self.address.replace(':', "-")), config.to_string()),
        );
        command
    }

    pub fn run(&self, args: impl Args) -> Run {
        Run::of(self.command(args))
    }

    /// Starts the program, and returns it once a write of it is held; or its result, if it ends before that.
    pub fn run_until_held(&self, args: impl Args) -> Result<Process, Box<Run>> {
        let mut process = Process::spawn(self.command(args));
        wait_until("a write is held", || self.shared.holding.load(SeqCst) || !process.is_running());
        if self.shared.holding.load(SeqCst) { Ok(process) } else { Err(Box::new(process.wait())) }
    }

    pub fn writes(&self) -> usize {
        self.shared.writes.load(SeqCst)
    }
}

impl Drop for Proxy<'_> {
    fn drop(&mut self) {
        self.shared.closed.store(true, SeqCst);
        let _ = TcpStream::connect(&self.address);
    }
}

impl Shared {
    /// One request. `None` ends the connection.
    fn relay(&self, reader: &mut BufReader<TcpStream>) -> Option<()> {
        let head: Vec<String> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut words = head.first()?.split(' ');
        let (method, path) = (words.next()?, words.next()?);
        let header = |name: &str| {
            let mut headers = head.iter().filter_map(|line| line.split_once(": "));
            headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
        };
        let mut body = vec![0; header("content-length").map_or(Some(0), |length| length.parse().ok())?];
        reader.read_exact(&mut body).ok()?;
        match *self.outage.lock().unwrap() {
            Outage::NotFound(part) if path.contains(part) => {
                return reader.get_mut().write_all(b"HTTP/1.1 404 -\r\ncontent-length: 9\r\n\r\nnot found").ok();
            }
            Outage::Cut => return None,
            Outage::NotFound(_) | Outage::None => (),
        }
        let is_write = method != "GET" && !path.contains("dryRun=All");
        let fate = if is_write { (self.judge)(&self.api, self.writes.fetch_add(1, SeqCst), path) } else { Fate::Pass };
        let headers: Vec<_> = ["accept", "content-type"].iter().filter_map(|key| Some((*key, header(key)?))).collect();
        let body = serde_json::from_slice(&body).unwrap_or(Value::Null);
        let reply = (fate != Fate::HoldRequest).then(|| self.api.call_with(method, path, &headers, &body));
        if matches!(fate, Fate::HoldRequest | Fate::HoldAnswer) {
            self.holding.store(true, SeqCst);
            // Returns when the program hangs up.
            let _ = reader.read(&mut [0]);
        }
        let reply = reply.filter(|_| fate == Fate::Pass)?;
        let (status, body) = (reply.status, reply.body.to_string());
        let head = format!("HTTP/1.1 {status} -\r\ncontent-type: application/json\r\ncontent-length: {}", body.len());
        reader.get_mut().write_all(format!("{head}\r\n\r\n{body}").as_bytes()).ok()
    }
}
