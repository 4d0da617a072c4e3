//! Benchmarks and long campaigns. Each fetches what it needs into `.external/`, and prints its figures
//! beside its peer's from the same run.

mod aarch64;
mod audit;
mod campaign;
mod catalogue;
mod commands;
mod cost_model;
mod coverage;
mod embedded;
mod install;
mod measure;
mod multiversion;
mod packages;
mod programs;
mod ranger;
mod scale;
mod soundness;
mod table;
mod whole;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "primrose-bench")]
enum Command {
    Aarch64(aarch64::Arguments),
    Audit(audit::Arguments),
    Commands(commands::Arguments),
    CostModel(cost_model::Arguments),
    Coverage(coverage::Arguments),
    Campaign(campaign::Arguments),
    Cython(multiversion::cython::Arguments),
    Embedded(embedded::Arguments),
    Install(install::Arguments),
    Packages(packages::Arguments),
    Multiversion(multiversion::Arguments),
    Ranges(ranger::ranges::Arguments),
    RangeScale(ranger::scale::Arguments),
    Feasibility(ranger::feasibility::Arguments),
    Scale(scale::Arguments),
    Soundness(soundness::runs::Arguments),
    Whole(whole::Arguments),
    Z3(soundness::z3::Arguments),
    #[command(flatten)]
    Internal(primrose::commands::internal::Command),
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Aarch64(arguments) => aarch64::run(arguments),
        Command::Audit(arguments) => audit::run(arguments),
        Command::Commands(arguments) => commands::run(arguments),
        Command::CostModel(arguments) => cost_model::run(arguments),
        Command::Coverage(arguments) => coverage::run(arguments),
        Command::Campaign(arguments) => campaign::run(arguments),
        Command::Cython(arguments) => multiversion::cython::run(arguments),
        Command::Embedded(arguments) => embedded::run(arguments),
        Command::Install(arguments) => install::run(arguments),
        Command::Packages(arguments) => packages::run(arguments),
        Command::Multiversion(arguments) => multiversion::run(arguments),
        Command::Ranges(arguments) => ranger::ranges::run(arguments),
        Command::RangeScale(arguments) => ranger::scale::run(arguments),
        Command::Feasibility(arguments) => ranger::feasibility::run(arguments),
        Command::Scale(arguments) => scale::run(arguments),
        Command::Soundness(arguments) => soundness::runs::run(arguments),
        Command::Whole(arguments) => whole::run(arguments),
        Command::Z3(arguments) => soundness::z3::run(arguments),
        Command::Internal(command) => primrose::commands::internal::run(command).map(drop),
    }
}
