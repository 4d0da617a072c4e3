//! How the plugin is told its job.

use std::ffi::OsString;

use anyhow::Result;
use primrose_host::command_line::{job_argument, plugin_argument};
use primrose_host::{Job, Stage};

pub fn job_arguments(job: &Job) -> Result<Vec<OsString>> {
    Ok(vec![plugin_argument("mode", mode(job)), job_argument(job)?])
}

/// Tells the plugin which passes to install. A survey's names the pass to follow.
fn mode(job: &Job) -> &'static str {
    match job {
        _ if job.builds_whole() => "whole",
        Job::Build { .. } => "build",
        Job::Multiversion(_) => "multiversion",
        Job::Cover(options) if options.system_headers => "cover-system-headers",
        Job::Cover(_) => "cover",
        Job::Survey { stage: Stage::Graph, .. } => "survey:cfg",
        Job::Survey { stage: Stage::Ssa, .. } => "survey:ssa",
        Job::Survey { stage: Stage::Optimised, .. } => "survey:optimized",
    }
}
