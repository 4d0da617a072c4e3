//! The analysis process: one for each translation unit, answering the plugin until the compiler ends.

use std::io::BufReader;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, bail};
use bstr::{BStr, BString};

use crate::wire::{Answer, Location, Question, Severity};
use crate::{Job, Unit};

/// Answers the plugin on the socket that it gave us as standard input. `job` is a [`Job`] in JSON.
pub fn serve(job: &str) -> Result<()> {
    let job: Job = serde_json::from_str(job).context("`primrose serve` is for the plugin's own use")?;
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let mut input = BufReader::with_capacity(1 << 16, &socket);
    let mut buffer = Vec::new();
    let Some(first) = Question::receive(&mut input, &mut buffer)? else { return Ok(()) };
    let mut session = Session::new(job, first.read()?);
    let mut answer = Answer::default();
    while let Some(question) = Question::receive(&mut input, &mut buffer)? {
        if let Err(error) = session.answer(&question, &mut answer) {
            answer.diagnose(Severity::Fatal, Location::default(), format!("primrose: {error:#}"));
        }
        // A compiler that has gone away has told the user why.
        if question.wants_answer && answer.send(&mut &socket).is_err() {
            break;
        }
    }
    Ok(())
}

/// The state of each service. A topic's first word picks the service.
struct Session {
    unit: Unit,
    survey: Option<crate::survey::Service>,
}

impl Session {
    fn new(job: Job, unit: Unit) -> Self {
        let mut survey = None;
        match job {
            Job::Multiversion => {}
            Job::Survey { folder, .. } => survey = Some(crate::survey::Service::new(folder)),
        }
        Self { unit, survey }
    }

    fn answer(&mut self, question: &Question, answer: &mut Answer) -> Result<()> {
        match question.topic.split_once('.') {
            Some(("unit", "end")) => {
                let assembly = self.finish(question.read::<&BStr>()?.to_owned(), answer)?;
                answer.write(&assembly)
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
    fn finish(&mut self, assembly: BString, _answer: &mut Answer) -> Result<BString> {
        Ok(assembly)
    }
}
