//! A compile as the analysis process hears it. Replies are whole, none comes unasked, and a unit that gets
//! registered for coverage can be read again.
//!
//! The first part is the [`Scene`]. Each other part is a request without its length, or with [`VERBATIM`] first, any
//! bytes. The assembly in the last request also lacks its length, so that it can grow and shrink.

use primrose::HOSTS;
use primrose_coverage::{Data, folder};
use primrose_host::Job;
use primrose_testkit::Toolchain;

use crate::set_variable;

/// The compiler's place in [`Toolchain::ALL`], and its job. It is in JSON.
pub type Scene = (usize, Job);

pub const VERBATIM: u8 = 0xff;
/// How the last request begins.
pub const END: &[u8] = &[1, 0, 1];

/// Whether versions are assembled on trial. Without that, the editors see a hundred times as many inputs.
#[derive(PartialEq)]
pub enum Assembler {
    Real,
    Missing,
}

pub fn run(parts: &[&[u8]], assembler: Assembler) {
    let Ok((toolchain, mut job)) = serde_json::from_slice::<Scene>(parts[0]) else { return };
    let Some(toolchain) = Toolchain::ALL.get(toolchain) else { return };
    let has_driver = assembler == Assembler::Real || matches!(job, Job::Cover(_));
    set_variable("COLLECT_GCC", if has_driver { toolchain.cc() } else { "./missing".into() });
    set_variable(folder::VARIABLE, "registered");
    if let Job::Build { file } | Job::Survey { file, .. } = &mut job {
        *file = "surveyed".into();
        super::write("surveyed", b"");
    }
    let requests: Vec<u8> = parts[1..].iter().flat_map(|part| framed(part)).collect();
    let mut replies = Vec::new();
    let outcome = HOSTS.numbered(0).expect("GCC is a host").serve(job, &mut &requests[..], &mut replies);

    let (mut rest, mut count) = (&replies[..], 0);
    while let Some((length, after)) = rest.split_first_chunk() {
        (rest, count) = (&after[u32::from_ne_bytes(*length) as usize..], count + 1);
    }
    let asked = parts[1..].iter().filter(|part| !part.starts_with(b"\0")).count();
    let is_framed = parts.iter().all(|part| !part.starts_with(&[VERBATIM]));
    assert!(rest.is_empty() && (count <= asked || !is_framed), "{count} replies to {asked}: {outcome:?}");
    if let Ok(data) = Data::read(&["registered".into()]) {
        assert!(data.problems.is_empty(), "{:?}", data.problems);
        std::fs::remove_dir_all("registered").expect("the folder is ours");
    }
}

fn framed(part: &[u8]) -> Vec<u8> {
    let message = match part.strip_prefix(END) {
        Some(assembly) => [END, &postcard::to_stdvec(assembly).expect("bytes are plain data")].concat(),
        None => part.to_vec(),
    };
    match &message[..] {
        [] => message,
        [VERBATIM, bytes @ ..] => bytes.to_vec(),
        [_, content @ ..] => [&(content.len() as u32).to_ne_bytes(), &message[..]].concat(),
    }
}
