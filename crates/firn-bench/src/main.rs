//! Times firn beside the same work done bare, or by another sandbox, and prints the ratios.

mod authoring;
mod builds;
mod editor;
mod files;
mod git;
mod glob;
mod lab;
mod launch;
mod live;
mod mcp;
mod measure;
mod parts;
mod peers;
mod policy;
mod proxy;
mod record;
mod row;
mod secrets;
mod server;
mod shell;
mod tiers;
mod tls_server;
mod tools;
mod work;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use clap::builder::PossibleValuesParser;

use lab::Lab;

#[derive(Parser)]
#[command(about, after_help = parts::listing())]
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
    /// Multiplies each row's number of rounds: 0.1 gives a quick look, and 0 a single round
    #[arg(long, default_value_t = 1.0, value_name = "FACTOR")]
    rounds_scale: f64,
    /// The groups to run, or single parts of them; everything by default
    #[arg(value_parser = PossibleValuesParser::new(parts::names()), hide_possible_values = true)]
    names: Vec<String>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    println!("{}", row::HEADER);
    for part in parts::select(&args.names) {
        let earlier = args.earlier.as_deref();
        let lab = Lab::new(&args.firn, earlier, &args.under, args.rounds_scale)?;
        (part.print_rows)(&lab)?;
    }
    Ok(())
}
