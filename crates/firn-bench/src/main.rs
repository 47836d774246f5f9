//! Times firn beside the same work done bare, or by another sandbox, and prints the ratios.

mod authoring;
mod builds;
mod editor;
mod files;
mod git;
mod lab;
mod launch;
mod live;
mod mcp;
mod measure;
mod peers;
mod policy;
mod proxy;
mod record;
mod row;
mod secrets;
mod server;
mod shell;
mod tls_server;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use lab::Lab;

#[derive(Parser)]
#[command(about)]
struct Args {
    /// The binary to time
    #[arg(long)]
    firn: PathBuf,
    /// Another binary to time in the same rounds, such as the last release
    #[arg(long)]
    earlier: Option<PathBuf>,
    /// Where to make the scratch projects
    #[arg(long, default_value = "/var/tmp")]
    under: PathBuf,
    /// The groups to run; all of them by default
    groups: Vec<Group>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    Launch,
    Peers,
    Files,
    Policy,
    Git,
    Record,
    Live,
    Builds,
    Shell,
    Authoring,
    Proxy,
    Secrets,
    Mcp,
    Editor,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let groups = match args.groups.as_slice() {
        [] => Group::value_variants(),
        named => named,
    };
    println!("{}", row::HEADER);
    for group in groups {
        let lab = Lab::new(&args.firn, args.earlier.as_deref(), &args.under)?;
        match group {
            Group::Launch => launch::run(&lab),
            Group::Peers => peers::run(&lab),
            Group::Files => files::run(&lab),
            Group::Policy => policy::run(&lab),
            Group::Git => git::run(&lab),
            Group::Record => record::run(&lab),
            Group::Live => live::run(&lab),
            Group::Builds => builds::run(&lab),
            Group::Shell => shell::run(&lab),
            Group::Authoring => authoring::run(&lab),
            Group::Proxy => proxy::run(&lab),
            Group::Secrets => secrets::run(&lab),
            Group::Mcp => mcp::run(&lab),
            Group::Editor => editor::run(&lab),
        }?;
    }
    Ok(())
}
