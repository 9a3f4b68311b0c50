//! An API server with three kinds and a script, for the faults that a real one cannot be made to show.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use rustls::{ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::lab::{Authority, Run};

pub enum Answer {
    Json(u16, Value),
    /// A body that is no JSON.
    Page(u16, &'static str),
    Never,
}

pub struct Call {
    /// With its query.
    pub path: String,
    pub token: String,
    /// How often this path was asked for before.
    pub earlier: usize,
    pub own_url: String,
}

/// Returns `None` to leave a call to the healthy server.
type Script = fn(&Call) -> Option<Answer>;

pub struct Scripted {
    pub url: String,
    folder: tempfile::TempDir,
    paths: Arc<Mutex<Vec<String>>>,
}

impl Scripted {
    pub fn start(script: Script) -> Scripted {
        let (authority, listener) = (Authority::generate(), TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("https://{}", listener.local_addr().unwrap());
        let server = Scripted { url: url.clone(), folder: tempfile::tempdir().unwrap(), paths: Arc::default() };
        fs::write(server.folder.path().join("ca.crt"), authority.pem()).unwrap();
        let (tls, paths) = (authority.issue(&["127.0.0.1"]).server_config(), Arc::clone(&server.paths));
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let stream = StreamOwned::new(ServerConnection::new(Arc::clone(&tls)).unwrap(), socket);
                let (paths, url) = (Arc::clone(&paths), url.clone());
                thread::spawn(move || serve(BufReader::new(stream), script, &paths, &url));
            }
        });
        server
    }

    pub fn run(&self, args: &str) -> Run {
        Run::of(self.command(json!({"token": "plain"}), args))
    }

    pub fn command(&self, user: Value, args: &str) -> Command {
        let kubeconfig = json!({
            "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": self.url, "certificate-authority": "ca.crt"}}],
            "users": [{"name": "u", "user": user}],
        });
        fs::write(self.folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-extguard"));
        command.args(args.split(' ')).current_dir(self.folder.path());
        command.env("KUBECONFIG", "kubeconfig").env("SSL_CERT_FILE", "ca.crt");
        command
    }

    pub fn calls_to(&self, start: &str) -> usize {
        self.paths.lock().unwrap().iter().filter(|path| path.starts_with(start)).count()
    }
}

pub fn refusal(code: u16, message: &str) -> Answer {
    Answer::Json(code, json!({"kind": "Status", "code": code, "message": message}))
}

pub fn page(names: &[&str], next: &str) -> Answer {
    let items: Vec<Value> = names.iter().map(|name| json!({"metadata": {"name": name, "namespace": "shop"}})).collect();
    Answer::Json(200, json!({"metadata": {"continue": next}, "items": items}))
}

/// Its discovery is of the kind that came before aggregated discovery.
fn healthy(path: &str) -> Answer {
    let resource =
        |name, kind| json!({"name": name, "kind": kind, "namespaced": true, "verbs": ["get", "list", "delete"]});
    let mut namespaces = resource("namespaces", "Namespace");
    namespaces["namespaced"] = false.into();
    let resources = [
        namespaces,
        resource("configmaps", "ConfigMap"),
        resource("secrets", "Secret"),
        resource("secrets/log", "Log"),
    ];
    match path.split('?').next().unwrap() {
        "/version" => Answer::Json(200, json!({"minor": "28+"})),
        "/api" => Answer::Json(200, json!({"kind": "APIVersions", "versions": ["v1"]})),
        "/apis" => Answer::Json(200, json!({"kind": "APIGroupList", "groups": []})),
        "/api/v1" => Answer::Json(200, json!({"resources": resources})),
        "/api/v1/namespaces" => Answer::Json(200, json!({"items": [{"metadata": {"name": "shop"}}]})),
        "/api/v1/configmaps" => page(&["settings"], ""),
        "/api/v1/secrets" => page(&["keys"], ""),
        _ => Answer::Json(404, json!({"kind": "Status", "code": 404, "reason": "NotFound", "message": "not found"})),
    }
}

fn serve(
    mut stream: BufReader<impl Read + Write>,
    script: Script,
    paths: &Mutex<Vec<String>>,
    url: &str,
) -> Option<()> {
    loop {
        let head: Vec<String> =
            stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        let path = head.first()?.split(' ').nth(1)?.to_owned();
        stream.read_exact(&mut vec![0; header("content-length: ").parse().unwrap_or(0)]).ok()?;
        let earlier = {
            let mut paths = paths.lock().unwrap();
            paths.push(path.clone());
            paths.iter().filter(|each| **each == path).count() - 1
        };
        let call = Call { path, token: header("authorization: Bearer ").into(), earlier, own_url: url.into() };
        let (code, body) = match script(&call).unwrap_or_else(|| healthy(&call.path)) {
            Answer::Json(code, body) => (code, body.to_string()),
            Answer::Page(code, body) => (code, body.to_owned()),
            Answer::Never => return io::copy(&mut stream, &mut io::sink()).ok().map(drop),
        };
        let answer = format!("HTTP/1.1 {code} -\r\nretry-after: 0\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        stream.get_mut().write_all(answer.as_bytes()).and_then(|()| stream.get_mut().flush()).ok()?;
    }
}
