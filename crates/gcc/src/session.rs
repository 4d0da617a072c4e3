//! The analysis process: one for each translation unit, answering the plugin until the compiler ends.

use std::io::{BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, bail, ensure};
use bstr::{BStr, BString};

use crate::wire::{Answer, Location, Question, Severity};
use crate::{Job, Unit};

/// Answers the plugin on the socket that it gave us as standard input. `job` is a [`Job`] in JSON.
pub fn serve(job: &str) -> Result<()> {
    let job: Job = serde_json::from_str(job).context("`primrose serve` is for the plugin's own use")?;
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    // A panic reaches the user once, as one of the compiler's diagnostics.
    std::panic::set_hook(Box::new(|_| ()));
    converse(job, &socket, &socket)
}

/// Answers one compiler's questions until its unit ends, or until an answer stops it.
pub fn converse(job: Job, questions: impl Read, mut answers: impl Write) -> Result<()> {
    let mut input = BufReader::with_capacity(1 << 16, questions);
    let mut buffer = Vec::new();
    let Some(first) = Question::receive(&mut input, &mut buffer)? else { return Ok(()) };
    ensure!(first.topic == "unit.begin", "the plugin began with `{}`, not with its unit", first.topic);
    let mut session = contain(|| Session::new(job, first.read()?));
    let mut answer = Answer::default();
    while let Some(question) = Question::receive(&mut input, &mut buffer)? {
        // After a fault no state can be trusted, so we only wait for the chance to tell of it.
        session = session
            .and_then(|mut session| contain(|| session.answer(&question, &mut answer)).map(|()| session));
        if !question.wants_answer {
            continue;
        }
        if let Err(error) = &session {
            answer.diagnose(Severity::Fatal, Location::default(), format!("primrose: {error:#}"));
        }
        // A compiler that has gone away has told the user why.
        if answer.send(&mut answers).is_err() || session.is_err() || question.topic == "unit.end" {
            return Ok(());
        }
    }
    session.map(drop)
}

/// Turns a panic in `work` into an error.
pub(crate) fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        bail!("internal fault: {}", message.unwrap_or("no message"))
    })
}

/// The state of each service. A topic's first word picks the service.
struct Session {
    unit: Unit,
    versions: crate::multiversion::Service,
    cover: Option<crate::cover::Service>,
    survey: Option<crate::survey::Service>,
}

impl Session {
    fn new(job: Job, unit: Unit) -> Result<Self> {
        let mut cloning = None;
        let mut cover = None;
        let mut survey = None;
        match job {
            Job::Multiversion(options) => cloning = Some(options),
            Job::Cover(options) => cover = Some(crate::cover::Service::new(options, &unit)),
            Job::Survey { file, .. } => survey = Some(crate::survey::Service::new(file)),
        }
        let versions = crate::multiversion::Service::new(&unit, cloning.as_ref())?;
        Ok(Self { unit, versions, cover, survey })
    }

    fn answer(&mut self, question: &Question, answer: &mut Answer) -> Result<()> {
        match question.topic.split_once('.') {
            Some(("unit", "end")) => {
                let assembly = self.finish(question.read::<&BStr>()?.to_owned(), answer)?;
                answer.write(&assembly)
            }
            Some(("clone" | "declared", _)) => self.versions.answer(&self.unit, question, answer),
            Some(("cover", _)) if let Some(cover) = &mut self.cover => {
                cover.answer(&self.unit, question, answer)
            }
            Some(("survey", _)) if let Some(survey) = &mut self.survey => survey.answer(question),
            _ => bail!(
                "the plugin asked about `{}` in {}, which nothing answers",
                question.topic,
                self.unit.source
            ),
        }
    }

    /// Lets each service rewrite the unit's assembly.
    fn finish(&mut self, mut assembly: BString, answer: &mut Answer) -> Result<BString> {
        // This comes first, because it finds functions by where the compiler put them.
        assembly = self.versions.finish(&self.unit, assembly, answer)?;
        if let Some(cover) = &self.cover {
            assembly = cover.finish(&self.unit, assembly, answer)?;
        }
        Ok(assembly)
    }
}
