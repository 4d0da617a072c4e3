//! The analysis process: one for each translation unit, replying to the plugin until the compiler ends.

use std::io::{BufReader, Read, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use bstr::BStr;
use primrose_base::contain;
use primrose_host::Job;
use primrose_host::bodies::Bodies;
use primrose_planner::clones::Options;
use primrose_planner::diagnostics::{Location, Severity};
use primrose_whole::Declaration;
use serde::Deserialize;

use crate::features::Switches;
use crate::multiversion::lto::{self, Lto};
use crate::unit::Unit;
use crate::wire::{Reply, decode, receive};
use crate::{cover, multiversion, whole};

/// `plugin/requests.h` has these, and each one's own variants, in the same order.
#[derive(Deserialize)]
enum Request<'a> {
    Unit(#[serde(borrow)] UnitRequest<'a>),
    Clone(multiversion::Request<'a>),
    Declared(multiversion::declared::Request<'a>),
    Cover(cover::Request<'a>),
    Lto(lto::Request<'a>),
}

#[derive(Deserialize)]
enum UnitRequest<'a> {
    Begin(Unit),
    /// With the assembly, which the reply replaces.
    End(#[serde(borrow)] &'a BStr),
    /// An `export::Function` to store.
    Body(&'a [u8]),
    /// A survey has seen every body.
    Surveyed,
    /// All that the source of a whole build defines or uses.
    Declarations(#[serde(borrow)] Switches<'a>, Vec<Declaration>),
}

/// Replies to one compiler's requests until its unit ends, or until a reply stops it.
pub fn serve(job: Job, bodies: Bodies, requests: &mut dyn Read, replies: &mut dyn Write) -> Result<()> {
    let (mut input, mut buffer) = (BufReader::with_capacity(1 << 16, requests), Vec::new());
    let Some(_) = receive(&mut input, &mut buffer)? else { return Ok(()) };
    let Request::Unit(UnitRequest::Begin(unit)) = decode(&buffer)? else {
        bail!("the plugin did not begin with its unit");
    };
    let (mut session, mut reply) = (contain(|| Session::new(job, unit, bodies)), Reply::default());
    while let Some(wants_reply) = receive(&mut input, &mut buffer)? {
        // After a fault no state can be trusted, so we only wait for the chance to tell of it.
        session = session.and_then(|mut session| {
            contain(|| session.handle(decode(&buffer)?, &mut reply)).map(|()| session)
        });
        if !wants_reply {
            continue;
        }
        if let Err(error) = &session {
            reply.diagnostics.add(Severity::Fatal, Location::default(), format!("primrose: {error:#}"));
        }
        // A compiler that has gone away has told the user why.
        if reply.send(replies).is_err() || !session.as_ref().is_ok_and(|session| !session.has_ended) {
            return Ok(());
        }
    }
    session.map(drop)
}

struct Session {
    unit: Unit,
    bodies: Bodies,
    versions: multiversion::Service,
    lto: Option<Lto>,
    cover: Option<cover::Service>,
    whole: Option<whole::Service>,
    /// Where a survey wants the bodies.
    survey: Option<PathBuf>,
    has_ended: bool,
}

impl Session {
    fn new(job: Job, unit: Unit, bodies: Bodies) -> Result<Self> {
        let (mut cloning, mut cover, mut whole, mut survey) = (None, None, None, None);
        match job {
            Job::Multiversion(options) => cloning = Some(options),
            Job::Cover(options) => cover = Some(cover::Service::new(options, &unit)),
            Job::Build { file } => {
                whole = Some(whole::Service::new(file));
                // Only versions that the source declares are made within a build, and the merged file has the record.
                cloning =
                    Some(Options { targets: Some("none".into()), omits_records: true, ..Options::default() });
            }
            Job::Survey { file, .. } => survey = Some(file),
        }
        let versions = multiversion::Service::new(&unit, cloning.as_ref())?;
        Ok(Self {
            unit,
            bodies,
            versions,
            lto: cloning.map(Lto::new),
            cover,
            whole,
            survey,
            has_ended: false,
        })
    }

    fn handle(&mut self, request: Request, reply: &mut Reply) -> Result<()> {
        let unit = &self.unit;
        match request {
            Request::Unit(UnitRequest::End(assembly)) => {
                self.has_ended = true;
                // This comes first, because it finds functions by where the compiler put them.
                let mut assembly = self.versions.finish(unit, assembly, reply)?;
                if let Some(cover) = &self.cover {
                    assembly = cover.finish(unit, assembly, &self.bodies, reply)?;
                }
                if let Some(whole) = self.whole.take() {
                    whole.finish(unit, &std::mem::take(&mut assembly))?;
                }
                reply.write(&assembly)
            }
            Request::Unit(UnitRequest::Declarations(switches, all)) if let Some(whole) = &mut self.whole => {
                whole.declare(unit, &switches, all)
            }
            Request::Unit(UnitRequest::Body(body)) => {
                self.bodies.add(body);
                Ok(())
            }
            Request::Unit(UnitRequest::Surveyed) if let Some(file) = &self.survey => {
                self.bodies.append_to(file)
            }
            Request::Clone(request) => {
                self.versions.handle(self.lto.as_ref().map_or(unit, |lto| lto.unit(unit)), request, reply)
            }
            Request::Lto(request) if let Some(lto) = &mut self.lto => {
                lto.handle(unit, request, &mut self.versions, reply)
            }
            Request::Declared(request) => self.versions.declare(request, reply),
            Request::Cover(request) if let Some(cover) = &mut self.cover => {
                cover.handle(unit, request, reply)
            }
            _ => bail!("the plugin made a request in {} that nothing answers", unit.source),
        }
    }
}
