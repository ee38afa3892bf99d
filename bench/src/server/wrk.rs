//! The load: one thread of `wrk`, which asks for the routes at random.

use std::fs;
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

const SCRIPT: &str = "routes.lua";

/// Runs until it is dropped.
pub struct Wrk(Child);

impl Wrk {
    pub fn start(address: SocketAddr, routes: &[&str]) -> Result<Self> {
        let requests = routes.iter().map(|route| format!("wrk.format(nil, {route:?})"));
        let requests = requests.collect::<Vec<_>>().join(", ");
        let script = format!(
            "function init() requests = {{ {requests} }} end\n\
             function request() return requests[math.random(#requests)] end\n"
        );
        fs::write(SCRIPT, script)?;
        let mut command = Command::new("wrk");
        command.args(["--threads", "1", "--connections", "32", "--duration", "10m"]);
        command.args(["--script", SCRIPT]).arg(format!("http://{address}"));
        Ok(Self(command.stdout(Stdio::null()).spawn().context("cannot run wrk")?))
    }
}

impl Drop for Wrk {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
