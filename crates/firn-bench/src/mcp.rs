//! Calls of the MCP server's `shell` tool: their round trip, and what they leave behind.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::lab::Lab;
use crate::measure::{Timing, median, timed};
use crate::row::{absolute, compare};

const CALLS: usize = 1000;
const WARMING_CALLS: usize = 100;

pub(crate) fn run(lab: &Lab) -> Result<()> {
    let mut server = Server::start(lab.firn(["mcp"]))?;
    let mut earlier = lab
        .earlier(&lab.firn(["mcp"]))
        .map(Server::start)
        .transpose()?;
    for _ in 0..WARMING_CALLS {
        server.shell()?;
        earlier.as_mut().map(Server::shell).transpose()?;
    }
    let before = server.holdings()?;
    let (mut ours, mut earliers, mut bare) = (Vec::new(), Vec::new(), Vec::new());
    let mut bash = lab.command(["bash", "-c", "echo a"]);
    let calls = lab.rounds(CALLS);
    for _ in 0..calls {
        ours.push(server.shell()?);
        bare.push(timed(&mut bash)?);
        if let Some(earlier) = &mut earlier {
            earliers.push(earlier.shell()?);
            bare.push(timed(&mut bash)?);
        }
    }
    let after = server.holdings()?;
    let ours = Timing {
        time: median(ours),
        earlier: earlier.is_some().then(|| median(earliers)),
    };
    let bare = Timing {
        time: median(bare),
        earlier: None,
    };
    for mut server in std::iter::once(server).chain(earlier) {
        server.firn.wait()?;
    }

    compare(
        "An MCP `shell` call of `echo a`",
        ours,
        "bash -c",
        bare,
        None,
    );
    let work = format!("Gained over {calls} calls");
    let gained = |unit, amount: f64, most| absolute(&work, amount, unit, most);
    gained("descriptors", after.descriptors - before.descriptors, 0.0);
    gained("processes", after.processes - before.processes, 0.0);
    gained("MB", after.megabytes - before.megabytes, 1.0);
    Ok(())
}

struct Server {
    firn: Child,
    replies: BufReader<ChildStdout>,
    id: u32,
}

impl Server {
    fn start(mut firn: Command) -> Result<Self> {
        let mut firn = firn.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut server = Self {
            replies: BufReader::new(firn.stdout.take().context("no output")?),
            firn,
            id: 0,
        };
        let client = json!({"name": "firn-bench", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        server.ask("initialize", &hello)?;
        server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(server)
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let input = self.firn.stdin.as_mut().context("no input")?;
        Ok(input.write_all(format!("{message}\n").as_bytes())?)
    }

    fn ask(&mut self, method: &str, params: &Value) -> Result<Value> {
        self.id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.id, "method": method, "params": params}))?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        Ok(line.parse()?)
    }

    fn shell(&mut self) -> Result<Duration> {
        let call = json!({"name": "shell", "arguments": {"command": "echo a"}});
        let start = Instant::now();
        let reply = self.ask("tools/call", &call)?;
        let time = start.elapsed();
        let printed = &reply["result"]["structuredContent"]["stdout"];
        ensure!(printed == "a\n", "the call failed: {reply}");
        Ok(time)
    }

    fn holdings(&self) -> Result<Holdings> {
        // The last call's clean-up follows its reply.
        sleep(Duration::from_millis(500));
        let mut holdings = Holdings::default();
        holdings.add(&self.firn.id().to_string())?;
        Ok(holdings)
    }
}

/// Of a process and all its descendants.
#[derive(Default)]
struct Holdings {
    descriptors: f64,
    processes: f64,
    megabytes: f64,
}

impl Holdings {
    fn add(&mut self, pid: &str) -> Result<()> {
        let list = |name| fs::read_dir(format!("/proc/{pid}/{name}"));
        self.processes += 1.0;
        // A sandbox's keeper shows its descriptors only to root.
        self.descriptors += list("fd").map_or(0, Iterator::count) as f64;
        let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        let resident = status.split_once("VmRSS:");
        if let Some(kibibytes) = resident.and_then(|(_, rest)| rest.split_whitespace().next()) {
            self.megabytes += kibibytes.parse::<f64>()? * 1024.0 / 1e6;
        }
        for thread in list("task")? {
            let children = fs::read_to_string(thread?.path().join("children"))?;
            children
                .split_whitespace()
                .try_for_each(|it| self.add(it))?;
        }
        Ok(())
    }
}
